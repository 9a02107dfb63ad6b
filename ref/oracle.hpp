// The oracle: decides whether a finished call left the result that gemm8.h defines.
//
// Integer steps and correctly rounded f32 steps have one right value. An activation has a stated
// error bound, which opens an interval; later steps carry it on, and the stored value must be the
// conversion of some value inside it. Zeros of either sign are equal.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gemm8/gemm8.h"

namespace gemm8::ref {

struct Mismatch {
  int64_t batch = 0;  // counted through all batch dimensions, the last fastest
  int64_t row = 0;
  int64_t column = 0;
  double got = 0;
  double low = 0;  // the least and greatest right values; NaN if only the fixed NaN is right
  double high = 0;
};

struct Verdict {
  int64_t elements = 0;
  int64_t wrong = 0;
  // Elements that say little about their inputs: zero, clipped or saturated.
  int64_t pinned = 0;
  std::optional<Mismatch> first_wrong;

  bool passed() const { return wrong == 0; }
  Verdict& operator+=(const Verdict& other);
};

class Product;

// Descriptors must be valid, with plain B and filters; a filter may hold floats. `before` is a copy
// of the output as it was before the call, in the same layout; it may be null if the call does not
// read its output. An oracle remembers its latest product, so calls that differ only in the
// epilogue share it.
class Oracle {
 public:
  Oracle();
  ~Oracle();

  Verdict check(const gemm8_matmul_desc& desc, const void* before = nullptr);
  // Grouped weights are given as for gemm8_pack, with a byte to each integer and without a bias.
  // desc.b.batch_strides counts their matrices.
  Verdict check(const gemm8_matmul_desc& desc, const gemm8_pack_desc& weights,
                const void* before = nullptr);
  Verdict check(const gemm8_elementwise_desc& desc, const void* before = nullptr);
  Verdict check(const gemm8_convolution_desc& desc, const void* before = nullptr);

 private:
  std::unique_ptr<Product> product_;
};

struct Quantized {
  gemm8_type type = 0;
  gemm8_form form = 0;               // of the two vectors
  std::vector<uint8_t> bytes;        // dense and row-major
  std::vector<float> scales;         // given or found
  std::vector<int32_t> zero_points;  // as many as there are scales
};

// One float matrix in 8 bits, as gemm8_quantization defines it.
Quantized quantize(int64_t rows, int64_t columns, const gemm8_matrix& values,
                   const gemm8_quantization& how, const gemm8_operand& scale,
                   const gemm8_operand& zero_point);

}  // namespace gemm8::ref
