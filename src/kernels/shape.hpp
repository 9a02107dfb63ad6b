// All that planning knows of a problem: sizes, types and layouts, but no address or value. Calls
// with equal shapes are run in the same way.
#pragma once

#include "src/problem/problem.hpp"

namespace gemm8::detail {

// The part of a shape that generated code depends on.
struct Traits {
  Kind kind = Kind::product;
  Type a_source = Type::none;  // in the caller's memory
  Type a_type = Type::none;    // once it is quantized
  Type b_type = Type::none;
  bool has_a_zero_point = false;
  bool a_zero_point_varies = false;  // from row to row
  bool a_avoids_minus_128 = false;   // when it is quantized
  Type b_zero_point_type = Type::none;
  Form b_zero_point_form = Form::none;
  GroupFormat groups{};            // if A or B has groups along K
  bool quantizes_by_span = false;  // the family's packer gets the floats of A
  bool reads_sheet = false;        // these two as in Problem
  bool has_zero_point_terms = false;

  bool has_b_zero_point() const { return b_zero_point_form != Form::none; }
  bool quantizes_a() const { return kind != Kind::elementwise && !is_byte(a_source); }
  bool operator==(const Traits&) const = default;
};

enum class BLayout : uint8_t {
  packed,
  by_rows,     // each row of B is contiguous
  by_columns,  // each column is
  scattered,
};

struct Shape : Traits {
  Type c_type = Type::none;
  BLayout b_layout = BLayout::packed;
  bool keeps_b = false;  // a plan holds it and it cannot change, so work on B is done only once
  bool a_has_contiguous_rows = true;
  bool is_dense_column = false;  // C is one column without gaps, and so is any matrix beside it
  bool may_be_wide = false;      // a sum could leave 32 bits
  bool has_long_step = false;    // in the epilogue, such as an activation
  uint8_t step_count = 0;        // of the epilogue
  uint8_t staged_count = 0;      // operands that go through scratch
  int64_t m = 0, n = 0, k = 0;
  int64_t count = 1;          // products in the batch
  int64_t rows_per_item = 1;  // m is a multiple of it: the output pixels of one image
  std::optional<Patches> patches;

  bool is_packed() const { return b_layout == BLayout::packed; }
  // Whether A already lies in memory as rows of bytes.
  bool has_plain_rows() const { return !patches && !quantizes_a() && a_has_contiguous_rows; }
  double weights() const { return static_cast<double>(n) * static_cast<double>(k); }
  bool operator==(const Shape&) const = default;
};

}  // namespace gemm8::detail
