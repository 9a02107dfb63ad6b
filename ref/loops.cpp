#include "ref/loops.hpp"

#include <algorithm>
#include <exception>

namespace gemm8::ref {
namespace {

using Body = std::function<void(int64_t, int64_t)>;

#ifdef _OPENMP
// Not inlined: clang's OpenMP starts as soon as a function with a parallel region is entered.
[[gnu::noinline]] void share_out(int64_t count, int64_t grain, const Body& body) {
  std::exception_ptr failure;  // an exception must not leave a parallel region
#pragma omp parallel for schedule(dynamic)
  for (int64_t at = 0; at < count; at += grain) {
    try {
      body(at, std::min(at + grain, count));
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}
#endif

}  // namespace

void parallel_ranges(int64_t count, int64_t grain, const Body& body) {
#ifdef _OPENMP
  if (count >= 2 * grain) return share_out(count, grain, body);
#endif
  for (int64_t at = 0; at < count; at += grain) body(at, std::min(at + grain, count));
}

}  // namespace gemm8::ref
