#include "ref/loops.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace gemm8::ref {

void parallel_ranges(int64_t count, int64_t grain,
                     const std::function<void(int64_t, int64_t)>& body) {
  static const int64_t cores = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    for (int64_t at = next.fetch_add(grain); at < count; at = next.fetch_add(grain)) {
      body(at, std::min(at + grain, count));
    }
  };
  std::vector<std::jthread> workers;
  for (int64_t i = 1; i < std::min(cores, count / grain); ++i) workers.emplace_back(work);
  work();
}

}  // namespace gemm8::ref
