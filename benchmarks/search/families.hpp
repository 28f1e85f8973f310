#pragma once

#include <string>
#include <vector>

#include "core/problem.hpp"

namespace tuned::internal::benchmark {

/// Problems that share most of their kernels. A shape is MxNxK, with the batch as a fourth number if there is one.
struct Family {
  std::string name;
  Fields fields;
  std::vector<std::string> shapes;
};

/// Thirty problems, whose winners take from 10 us to 2 ms on an H100.
inline std::vector<Family> families() {
  return {
      {"int32", {{"dtype", "int32"}}, {"1024x1024x1024", "4096x2048x2048", "512x3072x768", "256x256x16384"}},
      {"int64", {{"dtype", "int64"}}, {"2048x2048x2048", "128x4096x4096", "768x768x768", "3072x1024x512"}},
      {"int8",
       {{"dtype", "int8->int32"}, {"layout", "rcr"}},
       {"4096x4096x4096", "2048x1536x3072", "512x8192x2048", "6144x6144x512"}},
      {"modular",
       {{"dtype", "uint32"}, {"modulus", "2147483647"}},
       {"1536x1536x1536", "640x2560x1280", "3072x3072x1024"}},
      {"thin", {{"dtype", "int32"}}, {"8192x4x8192", "16384x8x2048", "2048x16x16384", "32768x4x512"}},
      {"batched", {{"dtype", "int16"}}, {"256x256x256x64", "128x128x512x256", "512x384x256x24"}},
      {"float32",
       {{"dtype", "float32"}, {"layout", "crr"}},
       {"2048x2048x2048", "1024x768x1024", "4096x512x512", "512x512x8192"}},
      {"float16", {{"dtype", "float16"}}, {"4096x4096x4096", "2048x3072x1024", "256x8192x4096", "1536x1536x1536"}},
  };
}

}  // namespace tuned::internal::benchmark
