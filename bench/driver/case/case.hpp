// One thing to run, from whatever file it came: gemm8.h's descriptors as a plain value, without
// data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gemm8/gemm8.h"
#include "ref/grouped.hpp"

namespace gemm8::driver {

enum class Kind : uint8_t { gemm, eltwise, conv };

// Strides are in elements and go to the library as they are. They are 0 only where they are never
// used (a dimension of size 0 or 1), so (i, j) is always at i * row_stride + j * col_stride.
struct Matrix {
  gemm8_type type = 0;
  int64_t row_stride = 0;
  int64_t col_stride = 0;
  std::vector<int64_t> batch_strides;  // one per batch dimension; 0 broadcasts. Empty: all 0
  std::optional<double> value;         // of every element (of C: before the call). Else drawn

  bool operator==(const Matrix& other) const;
};

// Which way scales or zero points run along K: A's by their columns, and B's by their rows.
enum class KAxis : uint8_t { none, columns, rows };

struct KGroups {
  int64_t size = 0;  // the K values that share one element
  KAxis axis = KAxis::none;

  bool operator==(const KGroups&) const = default;
};

// A scale, zero point, bias or the like.
struct Operand {
  gemm8_form form = 0;     // 0: absent
  gemm8_type type = 0;     // never 0 if present
  int64_t row_stride = 0;  // both for GEMM8_MATRIX only, as in Matrix
  int64_t col_stride = 0;
  std::vector<int64_t> batch_strides;  // with pointer groups: one, the step to the next member
  std::optional<double> value;         // of every element, to be rounded to `type`. Else drawn
  bool is_c = false;                   // a post-op's matrix that is C itself, with C's strides
  KGroups groups;                      // of a scale or zero point that varies along K

  explicit operator bool() const { return form != 0; }
  bool operator==(const Operand& other) const;
};

// As gemm8_post_op, with GEMM8_OP_SUM's type for the old C in operand.type.
struct PostOp {
  gemm8_op op = 0;
  float alpha = 0;
  float beta = 0;
  Operand operand;
  Operand operand2;

  bool operator==(const PostOp& other) const;
};

// As gemm8_quantization; all zero for an integer matrix. For a float one `type` is always set, and
// so is `form` unless the range is given. GEMM8_MATRIX finds a scale for each group of B, or for
// each span of A.
struct Quantization {
  gemm8_range range = GEMM8_RANGE_GIVEN;
  gemm8_form form = 0;
  gemm8_type type = 0;
  bool narrow = false;

  bool operator==(const Quantization&) const = default;
};

// What a float A gets beside grouped weights, unless the case says otherwise.
inline constexpr Quantization kBySpan{GEMM8_RANGE_SYMMETRIC, GEMM8_MATRIX, GEMM8_S8};

// As in gemm8_pack_desc. Grouped weights are always packed, with b_scale and b_zero_point.
struct WeightFormat {
  int64_t k_group = 0;  // 0: not grouped. Of a GGUF type, its block
  int64_t bits = 8;     // without groups, this only bounds the values of B
  bool has_g_idx = false;
  gemm8_code_layout code_layout = GEMM8_CODES_BYTES;
  bool has_biased_codes = false;
  const ref::GgufBlock* gguf = nullptr;  // then B is s8, and its strides mean nothing

  explicit operator bool() const { return k_group > 0; }
  bool operator==(const WeightFormat&) const = default;
};

// As in gemm8_convolution_desc. The output channels are Case::n.
struct Convolution {
  int64_t batch = 0, height = 0, width = 0, in_channels = 0;
  int64_t groups = 1;
  int64_t kernel_height = 1, kernel_width = 1;
  int64_t stride_height = 1, stride_width = 1;
  int64_t dilation_height = 1, dilation_width = 1;
  int64_t pad_top = 0, pad_left = 0, pad_bottom = 0, pad_right = 0;
  int64_t depth = 0, kernel_depth = 0;  // 0 and 0 in two dimensions
  int64_t stride_depth = 1, dilation_depth = 1;
  int64_t pad_front = 0, pad_back = 0;
  gemm8_padding padding = GEMM8_PAD_GIVEN;

  bool has_depth() const { return kernel_depth > 0; }
  bool operator==(const Convolution&) const = default;
};

// Which entry computes a product that has no pointer groups.
enum class Call : uint8_t {
  matmul,     // gemm8_matmul
  plan,       // gemm8_plan_create, then gemm8_plan_run
  plan_desc,  // gemm8_plan_create, then gemm8_plan_run_desc
  gemm,       // gemm8_gemm: the case has nothing that this entry cannot say
};

// How B reaches the call.
enum class Weights : uint8_t {
  plain,
  packed,      // gemm8_pack or gemm8_pack_filter, beforehand
  serialized,  // packed, serialized and deserialized
  mapped,      // packed, saved and loaded
};

// A further pointer group in the same call, like the first but for its size.
struct Group {
  int64_t count = 0, m = 0, n = 0, k = 0;

  bool operator==(const Group&) const = default;
};

// The readers give only cases that the library should accept, or that say why they are skipped.
//
//            a                          b                      a_scale, a_zero_point
//   gemm     m x k                      k x n
//   eltwise  the input, m x n (k is 0)  unused                 the pass's scale and zero_point
//   conv     a row per input pixel      the filter, as k x n   the input's
//            (m counts output pixels)   with strides {1, k}    (a column is an input channel)
struct Case {
  Kind kind = Kind::gemm;
  int64_t m = 0, n = 0, k = 0;
  Matrix a, b, c;
  WeightFormat b_format;
  Quantization a_quantization;  // for a float A of a product or a convolution
  Quantization b_quantization;  // for a float B, which is always packed, with pack_operands
  Operand a_scale, a_zero_point, b_scale, b_zero_point;

  Operand offset;
  bool accumulate = false;
  bool propagate_nan = false;
  Operand bias;
  std::vector<PostOp> post_ops;
  Operand c_scale, c_zero_point;

  // `b` always describes plain B. To pack a batch, pack one matrix for each index of the
  // dimensions along which b.batch_strides is not 0.
  std::vector<int64_t> batch_dims;

  // Above 0: gemm8_matmul_groups, with this many separately allocated A, B and C, and no batch.
  int64_t pointers = 0;
  bool shared_b = false;           // the members use the descriptor's B
  std::vector<Group> more_groups;  // see groups_of()

  Weights weights = Weights::plain;
  // b_scale, b_zero_point and (not for conv) a scalar or per-column bias are packed with B, and
  // left out of the call. They are the same for every matrix of a batch, but for grouped weights'
  // scales and zero points.
  bool pack_operands = false;
  // Above 0: B and its packed operands have this many columns, of which gemm8_packed_select takes
  // n drawn ones. Comes with pack_operands, and without a batch or pointer groups.
  int64_t shortlist_from = 0;

  Call call = Call::matmul;
  bool in_place = false;   // eltwise: the output is the input
  bool unaligned = false;  // every buffer starts at an odd address
  Convolution conv;
  int64_t l1_bytes = 0, l2_bytes = 0;  // for gemm8_context

  int64_t calls = 1;  // how often a model makes this call: its weight in a total
  std::string name;   // any bytes: show to_line(), which escapes it
  // Not empty: the library cannot do this, and the other fields are only good for printing.
  // Reasons are few and fixed, so a summary can count by them.
  std::string skip;
  std::string foreign_type;  // of a skipped case, its TYPE field if gemm8 has no such types

  bool operator==(const Case&) const = default;
};

struct Shape {
  int64_t rows = 0, columns = 0;
};

// The sizes of one A and one B as they are stored: see the table above, and shortlist_from.
Shape shape_of_a(const Case& c);
Shape shape_of_b(const Case& c);

// Whether A or B has groups along K, which makes the sum an f32.
bool has_k_groups(const Case& c);

// One case for each pointer group of the call, the first included, each without more_groups.
std::vector<Case> groups_of(const Case& c);

// m * n * k over all products of the case; m * n for an elementwise pass.
double multiply_adds(const Case& c);

// "gemm", "eltwise" or "conv".
const char* name_of(Kind kind);

}  // namespace gemm8::driver
