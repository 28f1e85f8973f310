// A user's program: `journey_app cpu|GPU MxNxK...` makes an int32 product of each shape, and says what served it.
#include <grp.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <tuned/tuned.hpp>
#include <vector>

namespace {

using Values = std::vector<std::int32_t>;

/// It happens here, after loading, since the other user may not be able to read the build folder.
void give_up_root() {
  constexpr uid_t kNobody = 65534;
  if (geteuid() == 0 && (setgroups(0, nullptr) != 0 || setgid(kNobody) != 0 || setuid(kNobody) != 0)) {
    throw std::runtime_error("cannot become nobody");
  }
}

std::int32_t value_of(std::size_t index) { return static_cast<std::int32_t>(2654435761U * (index + 1)); }

/// Row i of a holds x(i) and column j of b holds x(j), so that c(i, j) is k x(i) x(j).
void multiply(int device, const char* shape) {
  std::size_t m = 0;
  std::size_t n = 0;
  std::size_t k = 0;
  char times = 0;
  if (!(std::istringstream(shape) >> m >> times >> n >> times >> k))
    throw std::runtime_error(std::string("no shape: ") + shape);
  Values a_values(m * k);
  Values b_values(k * n);
  Values expected(m * n);
  for (std::size_t at = 0; at < m * k; ++at) a_values[at] = value_of(at / k);
  for (std::size_t at = 0; at < k * n; ++at) b_values[at] = value_of(at % n);
  for (std::size_t at = 0; at < m * n; ++at)
    expected[at] = static_cast<std::int32_t>(k * value_of(at / n) * value_of(at % n));

  const tuned::Buffer<std::int32_t> a_memory(device, a_values);
  const tuned::Buffer<std::int32_t> b_memory(device, b_values);
  tuned::Buffer<std::int32_t> c_memory(device, Values(m * n));
  const auto view = [](auto* data, std::size_t rows, std::size_t cols) {
    return tuned::row_major(data, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(cols));
  };
  const auto a = view(a_memory.data(), m, k);
  const auto b = view(b_memory.data(), k, n);
  const auto c = view(c_memory.data(), m, n);
  tuned::matmul(a, b, c);
  if (c_memory.download() != expected) throw std::runtime_error(std::string("a wrong product: ") + shape);

  constexpr std::array kOrigins{"guess", "tuned", "database", "shipped", "neighbour", "forced", "fallback"};
  static_assert(TUNED_ORIGIN_GUESS == 0 && TUNED_ORIGIN_FALLBACK == kOrigins.size() - 1);
  std::printf("%s %s\n", shape, kOrigins.at(static_cast<std::size_t>(tuned::explain(a, b, c).origin)));
}

bool has_loaded(const char* library) {
  std::ifstream maps("/proc/self/maps");
  if (!maps) throw std::runtime_error("cannot read /proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find(library) != std::string::npos) return true;
  }
  return false;
}

}  // namespace

int main(int count, char** arguments) {
  try {
    if (std::getenv("JOURNEY_AS_NOBODY") != nullptr) give_up_root();
    const std::string device = count > 1 ? arguments[1] : "cpu";
    for (int index = 2; index < count; ++index)
      multiply(device == "cpu" ? tuned::kCpu : std::stoi(device), arguments[index]);
    std::printf("NVRTC is %s\n%s\n", has_loaded("libnvrtc") ? "loaded" : "not loaded", tuned::misses().c_str());
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
