// Runs plain loops on the host's vector unit and on all its cores. Neither changes a value.
#pragma once

#include <cstdint>
#include <functional>

namespace gemm8::ref {

#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_with_avx2(const Loop& loop) {
  const Loop copy = loop;  // which the loop's stores cannot alias
  copy();
}
#endif

// Not target_clones: its resolvers run before a sanitizer is ready, and clang 14 cannot ask it for
// AVX2 and FMA together.
template <class Loop>
void vectorized(const Loop& loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_with_avx2(loop);
#endif
  loop();
}

// Calls body(begin, end) on ranges that cover [0, count), each of `grain` items but the last.
void parallel_ranges(int64_t count, int64_t grain,
                     const std::function<void(int64_t, int64_t)>& body);

}  // namespace gemm8::ref
