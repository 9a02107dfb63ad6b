#include "bench/peers/limits.hpp"

#include <immintrin.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "bench/micro/dot_steps.hpp"

namespace gemm8::peers {
namespace {

using bench::Buffer;

// One sequential stream does not keep enough cache misses in flight.
constexpr size_t kStreams = 4;
constexpr size_t kLine = 64;

[[gnu::target("avx2")]] void read_streams(const std::byte* data, size_t stream_bytes) {
  __m256i low = _mm256_setzero_si256();
  __m256i high = low;
  for (size_t offset = 0; offset < stream_bytes; offset += kLine) {
    for (size_t stream = 0; stream < kStreams; ++stream) {
      const auto* line = reinterpret_cast<const __m256i*>(data + stream * stream_bytes + offset);
      low |= line[0];
      high |= line[1];
    }
  }
  asm volatile("" : : "x"(low), "x"(high) : "memory");
}

// On huge pages, where the system has them, so that TLB misses do not lower the limit.
std::shared_ptr<std::byte> map_huge(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);
  std::memset(memory, 1, bytes);
  return {static_cast<std::byte*>(memory), [bytes](std::byte* start) { munmap(start, bytes); }};
}

}  // namespace

Limit dot_limit(const bench::Workload& workload, int threads) {
  const bench::DotStep* step = bench::limit_of(gemm8_get_isa());
  require(step != nullptr, "the portable kernel has no dot step");
  constexpr int kRepeats = 4;  // long enough to hide the start of the threads
  const bench::DotLoop loop = step->generate();
  const auto part = [loop](int /*index*/) {
    for (int i = 0; i < kRepeats; ++i) loop.run();
  };
  return {{on_threads(threads, part), step->name},
          threads * kRepeats * loop.operations / workload.operations()};
}

Limit read_limit(const bench::Workload& workload, int threads) {
  require(__builtin_cpu_supports("avx2"), "the read loop needs AVX2");
  const size_t weights = workload.weights().size();
  // An odd number of lines, so that the streams fall in different cache sets.
  const size_t stream_bytes = (weights / threads / kStreams / kLine | 1) * kLine;
  const size_t share = stream_bytes * kStreams;
  const size_t passes = (size_t{8} << 20) / share + 1;
  const auto part = [=, data = map_huge(share * threads)](int index) {
    for (size_t i = 0; i < passes; ++i) read_streams(data.get() + index * share, stream_bytes);
  };
  return {{on_threads(threads, part), "read"},
          static_cast<double>(passes * share * threads) / static_cast<double>(weights)};
}

Limit copy_limit(const bench::Workload& workload, int threads) {
  const size_t share = (workload.input().size() + workload.output().size()) / 2 / threads;
  const auto part = [share, from = std::make_shared<Buffer>(share * threads),
                     to = std::make_shared<Buffer>(share * threads)](int index) {
    std::memcpy(to->as().data() + index * share, from->as().data() + index * share, share);
  };
  return {{on_threads(threads, part), "memcpy"}};
}

}  // namespace gemm8::peers
