// Runs products through a microkernel in blocks of random sizes. All its memory starts dirty, and
// ends at a guard page.
#pragma once

#include "examples/ukernel/handles.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {

class DirtyMemory {
 public:
  explicit DirtyMemory(size_t bytes);
  void* data() const { return data_; }

 private:
  GuardedMemory memory_;
  std::byte* data_;
};

class Blocked {
 public:
  Blocked(const gemm8_matmul_desc& largest, const gemm8_context& context);

  const example::Kernel& kernel() const { return kernel_; }
  void* packed_b() const { return packed_b_.data(); }

  // Packs a plain B first, in random pieces.
  void run(const gemm8_matmul_desc& desc);
  // With B as it is packed already.
  void multiply(const gemm8_matmul_desc& desc, int64_t batch = 0);

 private:
  // Calls visit(first, count) for parts of at most `most` that start at multiples of `step`. Half
  // the time they are as large as they can be.
  template <class Visit>
  void cut(int64_t total, int64_t step, int64_t most, Visit&& visit);
  void pack_b(const gemm8_matmul_desc& desc);

  example::Kernel kernel_;
  int64_t most_rows_;
  DirtyMemory packed_a_, packed_b_, workspace_;
  GuardedMemory sums_;
  Random random_;
};

}  // namespace gemm8::test
