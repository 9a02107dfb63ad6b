// What the adapters share: each turns one of gemm8's descriptors into a call of another library.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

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

inline bool present(const gemm8_operand& operand) { return operand.data != nullptr; }

// Whether C is the integer product and nothing more.
inline bool is_bare(const gemm8_matmul_desc& desc) {
  const gemm8_epilogue& epilogue = desc.epilogue;
  return desc.c.type == GEMM8_S32 && !present(desc.a_scale) && !present(desc.b_scale) &&
         !present(epilogue.offset) && epilogue.accumulate == 0 && !present(epilogue.bias) &&
         epilogue.post_op_count == 0 && !present(epilogue.c_scale) &&
         !present(epilogue.c_zero_point);
}

}  // namespace gemm8::peers
