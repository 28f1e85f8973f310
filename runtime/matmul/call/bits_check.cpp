#include "matmul/call/bits_check.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "core/memory.hpp"
#include "kernel_templates/matmul/promise_scan.cuh"

namespace tuned::internal::matmul {
namespace {

using kernels::PromiseScan;

/// An axis that repeats one element is scanned once.
PromiseScan scan_of(const Operand& operand, int bits) {
  const View& view = operand.view;
  const int64_t rows = view.row_stride == 0 ? 1 : operand.rows;
  const int64_t cols = view.col_stride == 0 ? 1 : operand.cols;
  const int64_t batch = view.batch_stride == 0 ? 1 : operand.batch;
  return {view, rows, cols, rows * cols * batch, size_bytes(operand.type), is_signed(operand.type), bits, nullptr};
}

int64_t scan_on_gpu(PromiseScan scan, Device& device, Stream stream, const Linker& link) {
  constexpr int64_t kMostBlocks = 256;
  const int64_t blocks = std::min(ceil_div(scan.count, PromiseScan::kThreads), kMostBlocks);
  std::vector<int64_t> findings(static_cast<std::size_t>(blocks * PromiseScan::kThreads));
  const auto bytes = static_cast<int64_t>(findings.size() * sizeof(int64_t));
  const Allocation memory = allocate(device, bytes);
  scan.findings = reinterpret_cast<kernels::i64*>(memory.get());

  Plan plan;
  const std::size_t kernel = plan.add_kernel(KernelConfig().instantiate("matmul/promise"));
  plan.steps.emplace_back(KernelStep{kernel, [&](const Bindings&, Launch& launch) {
                                       launch.blocks = blocks;
                                       launch.threads = PromiseScan::kThreads;
                                       launch.pass(scan);
                                     }});
  link(std::move(plan)).run({}, stream);
  device.download(findings.data(), memory.get(), bytes, stream);
  return std::ranges::min(findings);
}

void check_promise(char name, const Operand& operand, int bits, Device& device, Stream stream, const Linker& link) {
  if (bits == 0 || bits == size_bits(operand.type) || device.is_capturing(stream)) return;
  const std::unique_ptr<SideStream> side_stream = device.open_side_stream();
  const PromiseScan scan = scan_of(operand, bits);
  const int64_t index = device.info().is_gpu() ? scan_on_gpu(scan, device, stream, link) : scan.first_broken(0, 1);
  if (index == scan.count) return;

  const int64_t batch = index / scan.cols / scan.rows;
  const int64_t row = index / scan.cols % scan.rows;
  const int64_t col = index % scan.cols;
  alignas(uint64_t) std::array<std::byte, sizeof(uint64_t)> element{};
  device.download(element.data(), scan.address(batch, row, col), scan.element_bytes, stream);
  const uint64_t value = scan.widen(element.data());
  fail(ErrorCode::broken_promise,
       "{0}_bits is {1}, but {0} holds {2} at row {3}, column {4}{5}, which is no {1}-bit {6} number", name, bits,
       scan.with_sign ? std::to_string(static_cast<int64_t>(value)) : std::to_string(value), row, col,
       operand.batch > 1 ? fmt::format(" of batch {}", batch) : "", scan.with_sign ? "signed" : "unsigned");
}

}  // namespace

void check_promises(const Request& request, Device& device, Stream stream, const Linker& link) {
  check_promise('a', request.a, request.a_bits, device, stream, link);
  check_promise('b', request.b, request.b_bits, device, stream, link);
}

}  // namespace tuned::internal::matmul
