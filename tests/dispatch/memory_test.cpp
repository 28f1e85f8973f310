// Workspace, allocators, and searches that lack room.
#include "process.hpp"

namespace tuned::internal::fake {
namespace {

TEST_CASE("a search that a workspace limit held back is incomplete, but is not repeated under that limit") {
  for (const int64_t limit_bytes : {int64_t{0}, kSize / 2, kSize}) {
    Process process({.workspace_limit_bytes = limit_bytes});
    CHECK(process.calibrate().record.complete == (limit_bytes == kSize));
    CHECK_FALSE(process.calibrate().searched);
  }
}

TEST_CASE("without room for a fixture a call takes the best guess, and says why") {
  Process process;
  process.operation.fixture_bytes = int64_t{1} << 40;
  const Choice choice = process.run();
  CHECK(choice.variant == kBestGuess);
  CHECK(contains(choice.reason, "no room"));
  CHECK(fails(ErrorCode::out_of_memory, "no room", [&] { process.calibrate(); }));
}

TEST_CASE("a search that lacked memory is incomplete, and calibrate does it again") {
  Process process;
  process.device.largest_block_bytes = 512;
  CHECK(process.run().variant == "plain{width=2}");
  process.device.largest_block_bytes = 2 * kSize;
  CHECK(process.calibrate().searched);
  CHECK(process.run().variant == kFastest);
}

TEST_CASE("a shortage of free memory leaves no lasting mark") {
  Process process;
  SUBCASE("on a search") {
    process.device.reported_free_bytes = 6000;
    CHECK_FALSE(process.calibrate().record.complete);
    CHECK_FALSE(process.calibrate().searched);
    process.device.reported_free_bytes = int64_t{64} << 30;
    CHECK(process.calibrate().record.complete);
  }
  SUBCASE("on a plan") {
    process.calibrate();
    process.device.reported_free_bytes = 100;
    CHECK(process.run(kSize + 1).origin == TUNED_ORIGIN_FALLBACK);
    process.device.reported_free_bytes = int64_t{64} << 30;
    CHECK(process.run(kSize + 1).origin == TUNED_ORIGIN_FALLBACK);
    process.device.clock_s += 60;
    CHECK(process.run(kSize + 1).origin == TUNED_ORIGIN_TUNED);
  }
}

TEST_CASE("a caller's workspace is aligned, and limits the plan but not the search") {
  Process process;
  alignas(kSlotAlignment) static std::array<std::byte, kSize + 512> memory;
  Call call = process.call();
  const auto run_with = [&](int64_t bytes) {
    call.workspace = std::span(memory).subspan(1, static_cast<std::size_t>(bytes));
    return process.run(call);
  };

  CHECK(run_with(100).origin == TUNED_ORIGIN_FALLBACK);
  CHECK(process.device.last_workspace_bytes == 0);
  const Choice ample = process.dispatcher.choose(process.device, process.call());
  CHECK(ample.variant == kFastest);

  for (const int64_t lacking : {0, 1}) {
    CHECK(run_with(ample.workspace_bytes - lacking).variant == kFastest);
    CHECK(process.device.last_workspace == &memory[kSlotAlignment]);
    CHECK(process.device.last_workspace_bytes == kSize - lacking);
  }
  call.variant = "tiled";
  CHECK(fails(ErrorCode::unsupported, "workspace", [&] { run_with(100); }));
}

TEST_CASE("the workspace limit is the setting, or else half of the free memory") {
  Process limited({.workspace_limit_bytes = 5000});
  limited.run();
  CHECK(limited.device.last_workspace_bytes == 5000);

  Process crowded;
  crowded.device.reported_free_bytes = 6000;
  crowded.run();
  CHECK(crowded.device.last_workspace_bytes == 3000);
}

TEST_CASE("when borrowing fails the plan shrinks, down to one that needs nothing") {
  Process process;
  process.run();
  for (const auto& [room, used] : {std::pair<int64_t, int64_t>{5000, 4096}, {0, 0}, {kSize, kSize}}) {
    process.device.largest_block_bytes = room;
    CHECK(process.doubles(process.call()));
    CHECK(process.device.last_workspace_bytes == used);
  }
  process.device.largest_block_bytes = 0;
  CHECK(fails(ErrorCode::out_of_memory, "workspace", [&] { process.run(kSize, "tiled"); }));
}

TEST_CASE("a call with an allocator is not held back by what the driver has free") {
  Process process({.mode = Mode::lookup});
  const int64_t roomy_bytes = process.explain().workspace_bytes;
  REQUIRE(roomy_bytes > 0);
  process.device.reported_free_bytes = 0;
  CHECK(process.run().workspace_bytes == 0);

  const tuned_allocator allocator{.borrow = [](void*, size_t bytes, void*) { return std::malloc(bytes); },
                                  .give_back = [](void*, void* memory, void*) { std::free(memory); }};
  Call call = process.call();
  call.allocator = &allocator;
  CHECK(process.run(call).workspace_bytes == roomy_bytes);
}

TEST_CASE("under capture an allocator lends only if it serves graphs, and is otherwise asked for room") {
  struct Asked {
    int loans = 0;
    int rooms = 0;
  };
  for (const int serves_graphs : {0, 1}) {
    Asked asked;
    const tuned_allocator allocator{.context = &asked,
                                    .borrow =
                                        [](void* count, size_t bytes, void*) {
                                          ++static_cast<Asked*>(count)->loans;
                                          return std::malloc(bytes);
                                        },
                                    .give_back = [](void*, void* memory, void*) { std::free(memory); },
                                    .make_room = [](void* count) { ++static_cast<Asked*>(count)->rooms; },
                                    .serves_graphs = serves_graphs};
    Process process;
    process.device.capturing = true;
    process.device.reported_free_bytes = 0;
    Call call = process.call();
    call.allocator = &allocator;
    CHECK(process.doubles(call));
    CHECK(asked.loans == serves_graphs);
    CHECK(asked.rooms == 1 - serves_graphs);
  }
}

TEST_CASE("operands that repeat their elements are not searched on, and dense ones of that shape still are") {
  Process process;
  Call window = process.call();
  window.footprint_bytes = 1000;
  CHECK(contains(process.run(window).reason, "overlapping operands"));
  CHECK(process.device.timings == 0);
  CHECK(process.run().origin == TUNED_ORIGIN_TUNED);
  CHECK(process.run(window).origin == TUNED_ORIGIN_TUNED);
}

}  // namespace
}  // namespace tuned::internal::fake
