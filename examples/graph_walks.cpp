// Counts walks in a graph: element (i, j) of the n-th power of its adjacency matrix is the number of walks of n steps
// from i to j. The counts soon pass 2^53, where float64 would start to round.
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <tuned/tuned.hpp>
#include <vector>

#include "example.hpp"

namespace {

constexpr std::int64_t kVertices = 256;
constexpr int kSquarings = 4;
constexpr int kSteps = 1 << kSquarings;
constexpr std::int64_t kDegree = 15;  // so there are 15^16 < 2^63 walks from each vertex
using Counts = std::vector<std::int64_t>;

/// The same counts for one start, a step at a time along the edges.
Counts walks_from(std::int64_t start, const std::vector<std::uint8_t>& edge_ends) {
  Counts counts(kVertices);
  counts[start] = 1;
  for (int step = 0; step < kSteps; ++step) {
    Counts next(kVertices);
    for (std::int64_t edge = 0; edge < kVertices * kDegree; ++edge) next[edge_ends[edge]] += counts[edge / kDegree];
    counts.swap(next);
  }
  return counts;
}

void graph_walks(int device) {
  const auto edge_ends = random_values<std::uint8_t>(kVertices * kDegree, 1);
  Counts adjacency(kVertices * kVertices);
  for (std::int64_t edge = 0; edge < kVertices * kDegree; ++edge)
    ++adjacency[edge / kDegree * kVertices + edge_ends[edge]];

  tuned::Buffer<std::int64_t> memory(device, adjacency);
  const auto walks = tuned::row_major(memory.data(), kVertices, kVertices);
  // The output may be an input: the result is as if both inputs were read first.
  for (int squaring = 0; squaring < kSquarings; ++squaring) tuned::matmul(walks, walks, walks);
  const Counts counts = memory.download();

  Counts expected;
  for (std::int64_t start = 0; start < kVertices; ++start) {
    const Counts row = walks_from(start, edge_ends);
    expected.insert(expected.end(), row.begin(), row.end());
  }
  std::printf("There are %" PRId64 " walks of %d steps from vertex 0 to vertex 1.\n", counts[1], kSteps);
  confirm(counts == expected, "every count agrees with following the edges");
}

}  // namespace

int main() { return run_example(graph_walks); }
