#include <atomic>
#include <cstring>
#include <memory>
#include <thread>
#include <tuned/tuned.hpp>
#include <vector>

#include "api/operands.hpp"
#include "cpu/cpu.hpp"
#include "helpers.hpp"
#include "scripted_gpu.hpp"

using namespace tuned::internal;
using api_test::ScriptedGpu;
using matmul::Arguments;
using matmul::PackedForms;

namespace {

constexpr int64_t kPackedBytes = sizeof(Arguments);

struct Fixture {
  ScriptedGpu device;
  std::atomic<int> packings = 0;
  Arguments arguments;
  Call call{{}, &arguments, &device, {}, {}, {}};

  /// Its packed form is the arguments that it was last packed with.
  std::shared_ptr<const Program> program(Device& where, const std::string& format = "planes",
                                         int64_t bytes = kPackedBytes) {
    Plan plan;
    for (std::size_t slot = 0; slot < kPackedSlots; ++slot) {
      const HostStep step = [this, slot](const Bindings& bindings) {
        ++packings;
        std::memcpy(bindings.packed.at(slot), bindings.arguments, kPackedBytes);
      };
      plan.packings.at(slot) = Packing{format, bytes, {step}};
    }
    return std::make_shared<const Program>(where, std::move(plan), std::vector<KernelHandle>{});
  }
};

const Arguments& last_packing(const std::byte* form) { return *reinterpret_cast<const Arguments*>(form); }

}  // namespace

TEST_CASE_FIXTURE(Fixture, "a form is packed once, waited for, and shared by plans of its format") {
  {
    PackedForms forms(kPackedBytes);
    CHECK(forms.memory_bytes() == 0);
    const std::byte* first = forms.packed(program(device), 0, call).get();
    CHECK(first != nullptr);
    CHECK(forms.packed(program(device), 0, call).get() == first);
    CHECK(packings == 1);
    CHECK(device.synchronized == std::vector{call.stream});
    CHECK(forms.memory_bytes() == kPackedBytes);
  }
  CHECK(device.allocations == 0);
}

TEST_CASE_FIXTURE(Fixture, "each device, format, side and modulus has its own form") {
  ScriptedGpu other;
  PackedForms forms(kPackedBytes);
  for (int round = 0; round < 2; ++round) {
    arguments.output.modulus = {};
    forms.packed(program(device), 0, call);
    forms.packed(program(other), 0, call);
    forms.packed(program(device, "residues"), 0, call);
    forms.packed(program(device), 1, call);
    arguments.output.modulus = tuned::kernels::make_modulus(7);
    forms.packed(program(device), 0, call);
    CHECK(packings == 5);
  }
  CHECK(forms.memory_bytes() == 5 * kPackedBytes);
}

TEST_CASE_FIXTURE(Fixture, "nothing is packed without room or under capture, but a packed form still serves") {
  PackedForms forms(kPackedBytes);
  for (bool* obstacle : {&device.full, &device.capturing}) {
    *obstacle = true;
    CHECK(forms.packed(program(device), 0, call) == nullptr);
    *obstacle = false;
  }
  CHECK(packings == 0);
  const std::byte* form = forms.packed(program(device), 0, call).get();
  device.full = device.capturing = true;
  CHECK(form != nullptr);
  CHECK(forms.packed(program(device), 0, call).get() == form);
}

TEST_CASE_FIXTURE(Fixture, "a refresh packs its range here, and the whole at the next use elsewhere") {
  ScriptedGpu other;
  PackedForms forms(kPackedBytes);
  const std::byte* here = forms.packed(program(device), 0, call).get();
  const std::byte* elsewhere = forms.packed(program(other), 0, call).get();
  forms.refresh(device, {2, 5}, {}, nullptr);
  CHECK(packings == 3);
  CHECK(last_packing(here).pack_rows.first == 2);
  CHECK(device.synchronized.size() == 1);

  CHECK(forms.packed(program(other), 0, call).get() == elsewhere);
  CHECK(packings == 4);
  CHECK(last_packing(elsewhere).pack_rows.first == 0);
}

TEST_CASE_FIXTURE(Fixture, "the caller's rows are the columns of a transposed form") {
  const std::vector<int> values(80);
  tuned::Prepared prepared = tuned::prepare(tuned::row_major(values.data(), 8, 10));
  const std::byte* as_given = prepared.raw()->as_given.packed(program(cpu::device()), 0, call).get();
  const std::byte* transposed = prepared.raw()->transposed.packed(program(cpu::device()), 1, call).get();
  CHECK(prepared.memory_bytes() == 2 * kPackedBytes);

  prepared.refresh_rows(2, 3);
  CHECK(last_packing(as_given).pack_rows.end == 5);
  CHECK(last_packing(transposed).pack_cols.end == 5);
  prepared.refresh_cols(9, 1);
  CHECK(last_packing(as_given).pack_cols.first == 9);
  CHECK(last_packing(as_given).pack_rows.first == 0);
  CHECK(last_packing(transposed).pack_rows.first == 9);

  api_test::check_refused([&] { prepared.refresh_rows(6, 3); }, "3 rows from index 6: the operand has 8");
  api_test::check_refused([&] { prepared.refresh_cols(-1, 1); }, "columns from index -1");
  api_test::check_refused([&] { prepared.refresh_cols(1, INT64_MAX); }, "the operand has 10");
  CHECK(packings == 6);
}

TEST_CASE_FIXTURE(Fixture, "threads that meet a new format together pack it once") {
  PackedForms forms(kPackedBytes);
  const auto shared = program(device);
  std::vector<std::byte*> seen(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(seen.size());
    for (std::byte*& form : seen) threads.emplace_back([&] { form = forms.packed(shared, 0, call).get(); });
  }
  CHECK(packings == 1);
  CHECK(seen == std::vector(seen.size(), forms.packed(shared, 0, call).get()));
}

TEST_CASE_FIXTURE(Fixture, "a graph keeps the form that it uses, and no longer than it lives") {
  {
    PackedForms forms(kPackedBytes);
    forms.packed(program(device), 0, call);
    CHECK(device.kept_for_graph.empty());
    device.capturing = true;
    forms.packed(program(device), 0, call);
  }
  CHECK(device.allocations == 1);
  device.kept_for_graph.clear();
  CHECK(device.allocations == 0);
}

TEST_CASE_FIXTURE(Fixture, "forms stay within their budget, and an idle one makes way") {
  constexpr int64_t kFormBytes = PackedForms::kLeastBudgetBytes / 2;
  PackedForms forms(kPackedBytes);
  const auto is_packed = [&](uint64_t modulus) {
    arguments.output.modulus = tuned::kernels::make_modulus(modulus);
    return forms.packed(program(device, "planes", kFormBytes), 0, call) != nullptr;
  };
  for (uint64_t modulus = 3; modulus < 63; modulus += 2) CHECK(is_packed(modulus) == (modulus <= 5));
  for (int64_t calls = 0; calls < PackedForms::kIdleCalls; ++calls) is_packed(3);
  CHECK(is_packed(7));
  CHECK(is_packed(3));
  CHECK(packings == 3);
  CHECK(forms.memory_bytes() == PackedForms::kLeastBudgetBytes);
}

TEST_CASE_FIXTURE(Fixture, "the caller's allocator is asked for room before a form goes without") {
  PackedForms forms(kPackedBytes);
  const tuned_allocator allocator{.context = &device,
                                  .make_room = [](void* gpu) { static_cast<ScriptedGpu*>(gpu)->full = false; }};
  call.allocator = &allocator;
  device.free_memory_bytes = 0;
  device.full = true;
  CHECK(forms.packed(program(device), 0, call) != nullptr);
}

TEST_CASE_FIXTURE(Fixture, "checking reports an operand that has changed without a refresh") {
  std::byte element{1};
  Plan plan;
  plan.packings.at(0) =
      Packing{"copy", 8, {HostStep([&](const Bindings& bindings) { *bindings.packed.at(0) = element; })}};
  const auto copies = std::make_shared<const Program>(device, std::move(plan), std::vector<KernelHandle>{});
  PackedForms forms(1);
  call.checks = true;
  for (int use = 0; use < 2; ++use) CHECK(*forms.packed(copies, 0, call) == element);
  element = std::byte{2};
  api_test::check_refused([&] { forms.packed(copies, 0, call); }, "has changed", tuned::ErrorCode::broken_promise);
  forms.refresh(device, {}, {}, nullptr);
  CHECK(*forms.packed(copies, 0, call) == element);
}
