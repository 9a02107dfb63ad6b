// A call of each kind that the library serves, with its data, to be run in unusual surroundings.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gemm8/gemm8.hpp"

namespace gemm8::test {

enum class Kind {
  plain,         // zero points, s32 out
  fused,         // packed weights, gelu, f32 out
  planned,       // a prepared plan, s8 out
  float_input,   // a scale and zero point found per row
  column_major,  // with a matrix added, bf16 out
  wide,          // sums beyond 32 bits
  batched,       // float A with a scale found per matrix
  elementwise,
  convolution,
  depthwise,
};
constexpr int kKindCount = 10;

using Bytes = std::vector<uint8_t>;

// Immutable, so threads may share it. The data depends on the kind and the shape alone.
struct Call {
  static constexpr uint8_t kUnwritten = 0xA5;

  std::string name;
  size_t output_bytes = 0;
  std::function<gemm8_status(void* output, const gemm8_context*)> run;
  std::function<gemm8_status(const gemm8_context*, size_t* bytes)> workspace_size;
  Bytes expected;  // from the portable kernel on one thread
  std::shared_ptr<const void> data;

  Bytes blank_output() const { return Bytes(output_bytes, kUnwritten); }
  // Empty if a run gives the expected bytes.
  std::string fault(const gemm8_context& context) const;
};

// Generates no code, except that a plan is prepared with `context`.
Call make_call(Kind kind, int64_t m, int64_t n, int64_t k, const gemm8_context& context);

// Every kind, with few rows and with enough work for several threads.
std::vector<Call> assorted_calls(const gemm8_context& context);

// The first fault among them, or empty.
std::string first_fault(const std::vector<Call>& calls, const gemm8_context& context);

}  // namespace gemm8::test
