// What the adapters share: each turns one of gemm8's descriptors into a call of another library.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "bench/common/sums.hpp"
#include "gemm8/gemm8.hpp"

namespace gemm8::peers {

// Work with all its preparation done. It reads and writes through the descriptor's data pointers.
struct Call {
  std::function<void()> run;
  std::string method;  // in the library's own words
};

// The library has no way to do this work.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool supported, const char* what_is_lacking) {
  if (!supported) throw Unsupported(what_is_lacking);
}

enum class Weights {
  kAsGiven,     // read in place at each call
  kPacked,      // beforehand, in the layout that the library asks for
  kTransposed,  // beforehand, with K contiguous
};

struct Options {
  int threads = 1;
  Weights weights = Weights::kPacked;
  bool fuses = true;  // where a library can also leave the epilogue to a pass
};

struct Strides {
  int64_t row, column;
};

// The strides of a matrix, output or operand, with the C ABI's defaults filled in.
template <typename Matrix>
Strides strides_of(const Matrix& matrix, int64_t columns) {
  const int64_t column = matrix.col_stride != 0 ? matrix.col_stride : 1;
  return {matrix.row_stride != 0 ? matrix.row_stride : columns * column, column};
}

template <typename Matrix>
int64_t row_stride_of(const Matrix& matrix, int64_t columns) {
  const Strides strides = strides_of(matrix, columns);
  require(strides.column == 1, "it takes row-major matrices only");
  return strides.row;
}

using bench::is_bare;
using bench::present;

inline constexpr const char* kOnlyU8ByS8 = "its adapter takes one u8 x s8 without zero points";
inline bool is_u8_by_s8(const gemm8_matmul_desc& desc) {
  return desc.a.type == GEMM8_U8 && desc.b.type == GEMM8_S8 && desc.batch_rank == 0 &&
         !present(desc.a_scale) && !present(desc.a_zero_point) && !present(desc.b_zero_point);
}

inline constexpr const char* kOnlyLayerEpilogues =
    "its adapter takes an f32 scale and bias per column, or neither, and then post-ops";
inline bool is_layer_epilogue(const gemm8_operand& scale, const gemm8_epilogue& epilogue) {
  const auto is_vector = [](const gemm8_operand& operand) {
    return present(operand) && operand.form == GEMM8_PER_COLUMN && operand.type == GEMM8_F32;
  };
  return (present(scale) ? is_vector(scale) && is_vector(epilogue.bias)
                         : !present(epilogue.bias)) &&
         !present(epilogue.offset) && epilogue.accumulate == 0 && !present(epilogue.c_scale) &&
         !present(epilogue.c_zero_point);
}

// Aligned to a cache line.
inline std::shared_ptr<void> allocate(size_t bytes) {
  void* memory = std::aligned_alloc(64, (bytes / 64 + 1) * 64);
  if (memory == nullptr) throw std::bad_alloc();
  return {memory, std::free};
}

// Runs part(i) for each i below `threads`, each on a thread of its own.
template <typename Part>
std::function<void()> on_threads(int threads, const Part& part) {
  if (threads == 1) return [part] { part(0); };
  return [threads, part] {
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int i = 0; i < threads; ++i) part(i);
  };
}

// For a library that lacks the epilogue: `multiply` writes `sums`, and gemm8's pass does the rest.
inline std::function<void()> followed_by_pass(const std::function<void()>& multiply,
                                              const std::shared_ptr<void>& sums, Strides strides,
                                              const gemm8_matmul_desc& desc, int threads) {
  require(bench::has_one_scale(desc), bench::kOneScale);
  const auto pass = bench::pass_after(desc, {sums.get(), GEMM8_S32, strides.row, strides.column});
  const gemm8_context context = {.size = sizeof context, .num_threads = threads};
  return [multiply, sums, pass, context] {
    multiply();
    throw_on_error(gemm8_elementwise(&pass, &context));
  };
}

}  // namespace gemm8::peers
