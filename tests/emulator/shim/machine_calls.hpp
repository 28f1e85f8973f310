// What a kernel asks of the emulator, whose program exports these functions. Includes nothing, like the templates.
#pragma once

namespace tuned::emulator {

struct Coordinate {
  unsigned x;
};

/// Of the thread that is running.
struct Coordinates {
  Coordinate thread;
  Coordinate block;
  Coordinate threads;
  Coordinate blocks;
};

enum class Element : unsigned char { u8, i8, f16, bf16, tf32 };

struct Elements {
  Element a;
  Element b;
};

struct Wgmma {
  unsigned* sums;
  int sum_count;
  Elements elements;
  const unsigned* a_registers;  ///< null if A is in shared memory
  unsigned a_address;
  unsigned b_address;
  unsigned b_chunk_stride;  ///< none if B is a swizzled tile
};

#pragma GCC visibility push(default)
const Coordinates& coordinates();
void sync_threads();
void sync_warp();
void sync_cluster();
void wait_for_previous_kernel();
unsigned char* shared_memory();
unsigned shared_address(const void* pointer);

void copy_async(unsigned to, const void* from, unsigned bytes);
void commit_copies();
void arrive_after_copies(unsigned barrier);
void wait_for_copies(int pending);
void copy_bulk(unsigned to, const void* from, unsigned bytes, unsigned barrier, bool to_pair);

void init_barrier(unsigned barrier, int arrivals);
void wait_for_barrier(unsigned barrier, unsigned parity);
void arrive(unsigned barrier, unsigned expected_bytes);
void arrive_in_block(unsigned barrier, unsigned rank);

void load_matrices(unsigned* to, unsigned from);
void mma(unsigned* sums, const unsigned* a, unsigned b0, unsigned b1, Elements elements);
void mma_doubles(double* sums, double a0, double a1, double b);
void begin_wgmmas();
void wgmma(const Wgmma& instruction);
void commit_wgmmas();
void wait_for_wgmmas(int pending);
#pragma GCC visibility pop

}  // namespace tuned::emulator
