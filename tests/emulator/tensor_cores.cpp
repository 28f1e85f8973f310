// ldmatrix, mma.sync and wgmma, in the layouts of the PTX manual.
//
// Lane 4 g + t of a warp holds, of A, bytes 4 t to 4 t + 3 of rows g and g + 8, and then the same 16 bytes further on;
// of B, those two runs of column g; and of every eight columns of sums, columns 2 t and 2 t + 1 of rows g and g + 8.
#include <bit>
#include <cstring>

#include "emulator/machine.hpp"
#include "kernel_templates/common/half.cuh"

namespace tuned::emulator {
namespace {

constexpr unsigned kHalfBytes = sizeof(Line) / 2;
constexpr unsigned kTileRowBytes = 64;

using Rows = std::array<Line, 2>;
using WideLine = std::array<std::int16_t, sizeof(Line)>;

unsigned lane() { return coordinates().thread.x % kWarpThreads; }

const Lanes& exchange(Lanes::value_type registers, const char* what) {
  Warp& warp = this_thread().block->warps[coordinates().thread.x / kWarpThreads];
  Lanes& lanes = warp.lanes[warp.meeting.round % 2];
  lanes[lane()] = registers;
  meet(warp.meeting, what);
  return lanes;
}

/// The line that the four lanes of a group hold in two registers.
Line line_in_registers(const Lanes& lanes, unsigned group, unsigned first, unsigned second) {
  Line line;
  for (unsigned part = 0; part < 4; ++part) {
    std::memcpy(&line[4 * part], &lanes[4 * group + part][first], 4);
    std::memcpy(&line[kHalfBytes + 4 * part], &lanes[4 * group + part][second], 4);
  }
  return line;
}

Rows rows_in_registers(const Lanes& lanes) {
  return {line_in_registers(lanes, lane() / 4, 0, 2), line_in_registers(lanes, lane() / 4, 1, 3)};
}

/// The 64-byte swizzle flips bits 4 and 5 of an address by its bits 7 and 8.
Line line_in_tile(const Block& block, unsigned tile, unsigned index) {
  Line line;
  for (unsigned half = 0; half < 2; ++half) {
    const unsigned address = tile + index * kTileRowBytes + half * kHalfBytes;
    std::memcpy(&line[half * kHalfBytes], block.at(address ^ (address >> 3 & 0x30), kHalfBytes, kHalfBytes),
                kHalfBytes);
  }
  return line;
}

Line column_of_b(const Wgmma& instruction, unsigned index) {
  const Block& block = *this_thread().block;
  if (instruction.b_chunk_stride == 0) return line_in_tile(block, instruction.b_address, index);
  Line line;
  for (unsigned half = 0; half < 2; ++half) {
    const unsigned address = instruction.b_address + half * instruction.b_chunk_stride + index * kHalfBytes;
    std::memcpy(&line[half * kHalfBytes], block.at(address, kHalfBytes, kHalfBytes), kHalfBytes);
  }
  return line;
}

WideLine widen(const Line& line, Element element) {
  const int sign = element == Element::i8 ? 0x80 : 0;
  WideLine wide;
  for (std::size_t index = 0; index < line.size(); ++index)
    wide[index] = static_cast<std::int16_t>((line[index] ^ sign) - sign);
  return wide;
}

unsigned dot(const WideLine& a, const WideLine& b) {
  int sum = 0;
  for (std::size_t index = 0; index < a.size(); ++index) sum += a[index] * b[index];
  return static_cast<unsigned>(sum);
}

float float_at(const Line& line, Element element, std::size_t byte) {
  std::uint32_t word = 0;
  std::memcpy(&word, &line[byte], element == Element::tf32 ? 4 : 2);
  if (element == Element::tf32) return std::bit_cast<float>(word & ~0x1FFFU);
  const auto bits = static_cast<std::uint16_t>(word);
  return element == Element::f16 ? static_cast<float>(std::bit_cast<kernels::f16>(bits))
                                 : static_cast<float>(std::bit_cast<kernels::bf16>(bits));
}

/// Products are exact, and the sum is rounded once.
void add_floats(unsigned& sum, const Line& a, const Line& b, Element element) {
  double total = std::bit_cast<float>(sum);
  for (std::size_t byte = 0; byte < a.size(); byte += element == Element::tf32 ? 4 : 2) {
    total += double{float_at(a, element, byte)} * float_at(b, element, byte);
  }
  sum = std::bit_cast<unsigned>(static_cast<float>(total));
}

/// Calls visit(column, index of the sum in its first row) for this lane's columns.
template <class Visit>
void for_each_column(int sum_count, const Visit& visit) {
  const unsigned first = lane() % 4 * 2;
  for (int eight = 0; eight < sum_count / 4; ++eight) {
    for (int next = 0; next < 2; ++next) visit(8 * eight + first + next, 4 * eight + next);
  }
}

template <class ReadColumn>
void accumulate(unsigned* sums, int sum_count, const Rows& rows, Elements elements, const ReadColumn& read_column) {
  if (elements.a >= Element::f16) {
    for_each_column(sum_count, [&](unsigned column, int sum) {
      const Line line = read_column(column);
      add_floats(sums[sum], rows[0], line, elements.a);
      add_floats(sums[sum + 2], rows[1], line, elements.a);
    });
    return;
  }
  if (rows == Rows{}) return;
  const WideLine upper = widen(rows[0], elements.a);
  const WideLine lower = widen(rows[1], elements.a);
  for_each_column(sum_count, [&](unsigned column, int sum) {
    const WideLine line = widen(read_column(column), elements.b);
    sums[sum] += dot(upper, line);
    sums[sum + 2] += dot(lower, line);
  });
}

Rows rows_in_tile(unsigned tile) {
  const Block& block = *this_thread().block;
  const unsigned row = coordinates().thread.x % kWarpgroupThreads / kWarpThreads * 16 + lane() / 4;
  return {line_in_tile(block, tile, row), line_in_tile(block, tile, row + 8)};
}

/// Covers this thread's rows of A and its share of B, so that a warp covers all that it reads.
std::uint64_t checksum_operands(const Wgmma& instruction) {
  std::uint64_t checksum = 0;
  const auto add = [&](const Line& line) {
    for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, 4>>(line)) {
      checksum = std::rotl(checksum, 7) * 0x9E3779B97F4A7C15 + word;
    }
  };
  if (instruction.a_registers == nullptr) {
    for (const Line& row : rows_in_tile(instruction.a_address)) add(row);
  }
  for (unsigned column = lane(); column < 2U * instruction.sum_count; column += kWarpThreads) {
    add(column_of_b(instruction, column));
  }
  return checksum;
}

void finish(const PendingWgmma& pending) {
  const Wgmma& instruction = pending.instruction;
  if (checksum_operands(instruction) != pending.checksum) trap("shared memory changed while a wgmma was reading it");
  accumulate(instruction.sums, instruction.sum_count, pending.rows, instruction.elements,
             [&](unsigned column) { return column_of_b(instruction, column); });
}

/// A tile starts where the swizzle's pattern does, and k may move within a row.
void check_tile(unsigned address) {
  if (address % (8 * kTileRowBytes) > kTileRowBytes - sizeof(Line)) trap("a wgmma's tile is not aligned to 512 bytes");
}

}  // namespace

void sync_warp() { exchange({}, "the lanes of its warp"); }

void load_matrices(unsigned* to, unsigned from) {
  const Lanes& lanes = exchange({from}, "ldmatrix");
  for (unsigned matrix = 0; matrix < 4; ++matrix) {
    const std::uint8_t* row = this_thread().block->at(lanes[8 * matrix + lane() / 4][0], kHalfBytes, kHalfBytes);
    std::memcpy(&to[matrix], row + 4 * (lane() % 4), 4);
  }
}

void mma(unsigned* sums, const unsigned* a, unsigned b0, unsigned b1, Elements elements) {
  const Lanes& lanes = exchange({a[0], a[1], a[2], a[3], b0, b1}, "mma.sync");
  accumulate(sums, 4, rows_in_registers(lanes), elements,
             [&](unsigned column) { return line_in_registers(lanes, column, 4, 5); });
}

void mma_doubles(double* sums, double a0, double a1, double b) {
  const Lanes& lanes = exchange(std::bit_cast<Lanes::value_type>(std::array{a0, a1, b}), "mma.sync");
  const auto held = [&](unsigned holder) { return std::bit_cast<std::array<double, 3>>(lanes[holder]); };
  for_each_column(4, [&](unsigned column, int sum) {
    for (unsigned k = 0; k < 4; ++k) {
      sums[sum] += held(lane() / 4 * 4 + k)[0] * held(4 * column + k)[2];
      sums[sum + 2] += held(lane() / 4 * 4 + k)[1] * held(4 * column + k)[2];
    }
  });
}

void begin_wgmmas() { this_thread().began_wgmmas = true; }

void wgmma(const Wgmma& instruction) {
  if (!this_thread().began_wgmmas) trap("a wgmma came before begin_wgmmas()");
  const unsigned* a = instruction.a_registers;
  if (instruction.b_chunk_stride == 0) check_tile(instruction.b_address);
  if (a == nullptr) check_tile(instruction.a_address);
  const Rows rows = a == nullptr ? rows_in_tile(instruction.a_address)
                                 : rows_in_registers(exchange({a[0], a[1], a[2], a[3]}, "wgmma"));
  this_thread().wgmmas.add({instruction, rows, checksum_operands(instruction)});
}

void commit_wgmmas() { this_thread().wgmmas.commit(); }

/// The sums change only now. First the producer gets its chance to overwrite a stage that was released too early.
void wait_for_wgmmas(int pending) {
  Meeting& warpgroup = this_thread().block->warpgroups[coordinates().thread.x / kWarpgroupThreads];
  give_way();
  this_thread().wgmmas.drain(pending, finish);
  meet(warpgroup, "the wgmmas of its warpgroup");
}

}  // namespace tuned::emulator
