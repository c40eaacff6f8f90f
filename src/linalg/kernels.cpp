#include "linalg/kernels.hpp"

#include <cstdlib>
#include <string_view>

namespace eigenbayes::detail {

extern const Kernels baseline_kernels;
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;

namespace {

const Kernels& choose_kernels() {
#ifdef __x86_64__
  const char* setting = std::getenv("EIGENBAYES_SIMD");
  const std::string_view most = setting == nullptr ? "" : setting;
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
  if (avx512 && most != "avx2" && most != "baseline") return avx512_kernels;
  if (avx2 && most != "baseline") return avx2_kernels;
#endif
  return baseline_kernels;
}

}  // namespace

const Kernels& kernels() {
  static const Kernels& chosen = choose_kernels();
  return chosen;
}

}  // namespace eigenbayes::detail
