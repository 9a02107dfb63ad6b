// A validated descriptor. Products, passes and convolutions all become one of these, and nothing
// below this point sees a descriptor. The addresses are left to check at each run (aliasing.hpp).
#pragma once

#include <optional>

#include "src/base/fixed_vector.hpp"
#include "src/epilogue/program.hpp"
#include "src/epilogue/slots.hpp"
#include "src/problem/arguments.hpp"
#include "src/weights/packed.hpp"

namespace gemm8::detail {

struct Operand : View {
  const char* name = nullptr;  // for messages; null if it is not the caller's memory
};
using Operands = FixedVector<Operand, kPartialSums>;

struct Batch {
  FixedVector<int64_t, GEMM8_MAX_BATCH_RANK> dims;
  int64_t count = 1;
};

// Along one axis of a convolution.
struct Window {
  int64_t input, output;
  int64_t taps, stride, dilation, pad;  // the pad before the first value

  // Of the padded input, under `count` neighbouring outputs.
  int64_t span(int64_t count = 1) const { return (count - 1) * stride + (taps - 1) * dilation + 1; }
  // Of a tap in the input, which it may lie outside.
  int64_t position(int64_t output_index, int64_t tap) const {
    return output_index * stride + tap * dilation - pad;
  }
  bool is_inside(int64_t at) const { return at >= 0 && at < input; }
  // If so, the axis might as well not be there.
  bool is_trivial() const { return input == 1 && output == 1 && taps == 1 && pad == 0; }
  bool operator==(const Window&) const = default;
};

// A's rows are not in memory: each is the patch of input pixels under one output pixel.
struct Patches {
  Window vertical, horizontal;
  int64_t channels;  // that one member of the batch reads
  bool is_padded;
  // The channels and the columns fall into this many equal parts, and the filter is zero between
  // different ones. A part has whole quads of channels and whole vectors of columns, or else 4 of
  // each or 8 of each.
  int64_t parts = 1;

  bool operator==(const Patches&) const = default;
};

// A convolution's images and windows as the caller has them.
struct Geometry {
  Window planes, vertical, horizontal;
  int64_t channels;  // of all groups
  bool is_padded;

  int64_t input_pixels() const { return planes.input * vertical.input * horizontal.input; }
};

enum class Kind : uint8_t { product, depthwise, elementwise };

struct Problem {
  Problem() {  // NOLINT(*-member-init)
    for (int slot = 0; slot < kNamedSlots; ++slot) operands.push_back({});
  }

  // Operands may point into it.
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  Kind kind = Kind::product;
  bool is_matmul = false;    // it came from a gemm8_matmul_desc
  bool takes_any_m = false;  // a plan sets it before describing, and m becomes kAnyRows
  int64_t m = 0, n = 0, k = 0;
  int64_t rows_per_item = 1;  // a plan's run counts items: rows, or a convolution's images
  Operands operands;
  Program program;  // without the zero-point corrections, which depend on the family
  bool reads_c = false;
  bool accumulates = false;
  Quantization a_quantization;
  bool propagates_nan = false;
  // The K values under each column of these operands; 0 if they do not vary along K.
  int64_t a_scale_group = 0, a_zero_point_group = 0;
  GroupFormat groups;  // if A or B has groups along K
  std::optional<Patches> patches;
  Geometry geometry;                  // set if there are patches
  bool reads_sheet = false;           // they lie in a sheet (sheet.hpp), and not in the input
  bool has_zero_point_terms = false;  // see execute/zero_point_terms.hpp
  Batch batch;
  std::array<int64_t, kPartialSums> group_strides;  // a convolution's batch strides, by slot

  // If B is packed, kB has a type and batch strides but no data.
  const gemm8_packed* packed = nullptr;
  struct {
    bool scale, zero_point, bias;
  } from_packed{};

  // Sorts the operands into these sets, once they are final.
  void classify_operands();
  Slots callers;  // the inputs in the caller's memory
  Slots in_epilogue;
  Slots staged;  // kernels walk rows, so operands whose columns are not adjacent go through scratch
  bool may_be_wide = false;  // the zero points, the offsets or K could take a sum past 32 bits

  bool is_factor(int slot) const { return slot == kB || (slot == kA && kind != Kind::elementwise); }
  bool quantizes_a() const { return kind != Kind::elementwise && !is_byte(operands[kA].type); }
  int64_t k_group_of(int slot) const {
    return slot == kAScale ? a_scale_group : slot == kAZeroPoint ? a_zero_point_group : 0;
  }
  // In the order of the rows of B.
  bool a_has_contiguous_rows() const {
    return operands[kA].has_contiguous_rows() &&
           (packed == nullptr || packed->row_order == nullptr);
  }
  bool is_empty(int64_t rows) const { return rows == 0 || n == 0 || batch.count == 0; }
  // For one that takes any m: the most items for which its strides are valid. 0 if it is empty.
  int64_t most_items() const;
  bool finds_a_scale() const { return a_quantization.range != GEMM8_RANGE_GIVEN; }
  // If so, the epilogue reads A's scales from scratch.
  bool computes_a_scale() const { return finds_a_scale() || propagates_nan; }
  // One that the kernels must allow for.
  bool has_a_zero_point() const {
    return (operands[kAZeroPoint] && !has_zero_point_terms) ||
           a_quantization.range == GEMM8_RANGE_ASYMMETRIC;
  }
  OperandKey key_of(int slot) const {
    if (slot == kAScale && propagates_nan) return {kAScale, Type::f32, Form::row};
    return {static_cast<uint8_t>(slot), operands[slot].type, operands[slot].form};
  }

  struct Extent {
    int64_t rows, columns;
  };
  // Of an operand in one member of the batch, for a result with `rows` rows.
  Extent extent_of(int slot, int64_t rows) const {
    if (slot == kB) return {k, n};
    if (slot == kAZeroPoint && patches) return {1, patches->channels};
    if (k_group_of(slot) > 0) return {rows, ceil_div(k, k_group_of(slot))};
    if (slot != kA || kind == Kind::elementwise) return {rows, n};
    if (!patches) return {rows, k};
    return {rows / rows_per_item * geometry.input_pixels(), patches->channels};
  }
};

// One product of a batch: the problem's operands, each at its own address.
class Member {
 public:
  explicit Member(const Problem& problem) : problem_(problem) {  // NOLINT(*-member-init)
    for (int slot = 0; slot < problem.operands.size(); ++slot)
      data[slot] = problem.operands[slot].data;
  }

  View operator[](int slot) const {
    View view = problem_.operands[slot];
    view.data = data[slot];
    return view;
  }

  std::array<const std::byte*, kPartialSums> data;
  int64_t index = 0;                  // in the batch
  const std::byte* panels = nullptr;  // these three for a packed B
  const int32_t* column_sums = nullptr;
  const int32_t* row_order = nullptr;

 private:
  const Problem& problem_;
};

}  // namespace gemm8::detail
