// Any valid Case prints as one line that reads back as an equal Case.
#include <bit>
#include <limits>
#include <random>
#include <set>

#include "bench/driver/case/bare_post_ops.hpp"
#include "bench/driver/case/keys.hpp"
#include "bench/driver/case/layout.hpp"
#include "bench/driver/case/validate.hpp"
#include "tests/driver/case/reading.hpp"

namespace gemm8::driver::reading {
namespace {

// Draws every field, with little regard for the rules between them; validate() sorts the result.
class Draws {
 public:
  Case next_case() {
    c_ = Case{.kind = static_cast<Kind>(below(3)), .m = below(5), .n = below(5)};
    if (c_.kind == Kind::gemm) draw_product();
    if (c_.kind == Kind::conv) draw_convolution();
    const bool is_pass = c_.kind == Kind::eltwise;
    c_.a = matrix(is_pass || (c_.kind == Kind::gemm && one_in(3)) ? any_type() : byte_type(),
                  shape_of_a(c_));
    if (!is_pass) c_.b = matrix(one_in(6) ? GEMM8_BF16 : byte_type(), shape_of_b(c_));
    if (c_.kind == Kind::conv) c_.b = {c_.b.type, 1, std::max<int64_t>(c_.k, 1)};
    if (!is_pass && c_.a.type == GEMM8_S32) c_.a.type = GEMM8_F32;
    c_.c = matrix(any_type(), {c_.m, c_.n});
    draw_arithmetic();
    if (c_.kind == Kind::gemm && one_in(3)) draw_groups();
    c_.weights = static_cast<Weights>(is_pass ? 0 : below(4));
    c_.pack_operands = one_in(8) || implies_pack_operands(c_);
    c_.in_place = is_pass && one_in(4);
    c_.unaligned = one_in(8);
    c_.l1_bytes = one_in(8) ? below(99999) : 0;
    c_.l2_bytes = one_in(8) ? below(99999) : 0;
    while (one_in(2)) c_.name += static_cast<char>(below(256));
    if (one_in(20)) c_.skip = "a made-up reason";
    return c_;
  }

 private:
  int below(int count) { return static_cast<int>(random_() % count); }
  bool one_in(int count) { return below(count) == 0; }
  gemm8_type any_type() { return 1 + below(GEMM8_F16); }
  gemm8_type byte_type() { return 1 + below(GEMM8_S8); }
  float any_float() {
    if (one_in(10)) return one_in(2) ? std::numeric_limits<float>::infinity() : std::nanf("");
    return one_in(2) ? static_cast<float>(below(5) - 2)
                     : std::bit_cast<float>(static_cast<uint32_t>(random_()));
  }

  void draw_product() {
    c_.k = below(5);
    if (one_in(3)) {
      do c_.batch_dims.push_back(below(4));
      while (one_in(2));
    } else if (one_in(3)) {
      c_.pointers = 1 + below(3);
      c_.shared_b = one_in(2);
      while (one_in(2)) c_.more_groups.push_back({1 + below(3), below(5), below(5), below(5)});
    } else {
      c_.shortlist_from = one_in(3) ? 1 + below(9) : 0;
      c_.call = static_cast<Call>(below(4));
    }
  }

  void draw_convolution() {
    const auto small = [&] { return 1 + below(2); };
    const int64_t groups = small();
    c_.n *= groups;
    c_.conv = {below(3), 3 + below(3), 3 + below(3), groups * small(), groups,
               small(),  small(),      small(),      small(),          small(),
               small(),  below(2),     below(2),     below(2),         below(2)};
    Convolution& conv = c_.conv;
    if (one_in(2)) {
      std::tie(conv.depth, conv.kernel_depth, conv.stride_depth, conv.dilation_depth,
               conv.pad_front, conv.pad_back) =
          std::tuple{3 + below(3), small(), small(), small(), below(2), below(2)};
    }
    if (one_in(4)) {
      conv.padding = static_cast<gemm8_padding>(small());
      conv.pad_front = conv.pad_top = conv.pad_left = 0;
      conv.pad_back = conv.pad_bottom = conv.pad_right = 0;
    }
    const Shape patches = patch_matrix(c_.conv, c_.n);
    c_.m = patches.rows;
    c_.k = patches.columns;
  }

  std::vector<int64_t> batch_strides(std::span<const int64_t> dims, const Matrix& m, Shape shape) {
    std::vector<int64_t> strides = layout::dense_batch(dims, m, shape);
    const int64_t factor = one_in(2) ? 1 : below(3);
    for (int64_t& stride : strides) stride *= one_in(8) ? 0 : factor;
    return layout::canonical_batch(dims, strides);
  }

  Matrix matrix(gemm8_type type, Shape shape) {
    Matrix result = layout::dense(shape, one_in(3));
    result.type = type;
    if (one_in(3)) (result.col_stride == 1 ? result.row_stride : result.col_stride) += below(3);
    if (one_in(8)) {
      result.row_stride *= below(3);
      result.col_stride *= 2;
    }
    result.batch_strides = batch_strides(c_.batch_dims, result, shape);
    if (one_in(8)) result.value = layout::is_integer(type) ? below(128) : any_float() / 3.0;
    return result;
  }

  Operand operand(gemm8_form form, gemm8_type type) {
    Operand result{form, type};
    const Shape shape = layout::shape_of(result, c_);
    const Matrix drawn = matrix(type, shape);
    if (form == GEMM8_MATRIX) result = {form, type, drawn.row_stride, drawn.col_stride};
    result.value = drawn.value;
    result.batch_strides =
        batch_strides(layout::operand_batch_dims(c_), layout::matrix_of(result), shape);
    return result;
  }

  Operand any_operand() {
    if (!one_in(10)) return operand(1 + below(4), any_type());
    return {GEMM8_MATRIX, c_.c.type, c_.c.row_stride, c_.c.col_stride, c_.c.batch_strides,
            {},           true};
  }

  Quantization quantization(const Operand& scale, gemm8_form vector) {
    if (scale) return {GEMM8_RANGE_GIVEN, 0, byte_type(), one_in(2)};
    const gemm8_range range = 1 + below(3);
    return {range, one_in(2) ? vector : GEMM8_SCALAR,
            range == GEMM8_RANGE_ASYMMETRIC ? GEMM8_U8 : GEMM8_S8, one_in(2)};
  }

  void draw_groups() {
    WeightFormat& format = c_.b_format;
    const auto along_k = [&](gemm8_type type, int64_t size, KAxis axis) {
      Operand result = layout::group_matrix(type, {size, axis}, c_);
      result.row_stride += below(2);
      return result;
    };
    if (one_in(3)) c_.a_scale = along_k(any_type(), 4 + below(9), KAxis::columns);
    if (one_in(3)) c_.a_zero_point = along_k(byte_type(), 4 + below(9), KAxis::columns);
    if (one_in(4)) return;
    if (one_in(3)) {
      const ref::GgufBlock& block = ref::gguf_blocks()[below(12)];
      format = {.k_group = block.weights, .gguf = &block};
    } else {
      format = {4 + below(30), 2 << below(3), one_in(2), below(4), one_in(4)};
      c_.b_scale = along_k(any_type(), format.k_group, KAxis::rows);
      if (one_in(2)) c_.b_zero_point = along_k(byte_type(), format.k_group, KAxis::rows);
    }
    if (c_.a_quantization.range == GEMM8_RANGE_SYMMETRIC && one_in(2)) c_.a_quantization = kBySpan;
  }

  void draw_arithmetic() {
    for (const OperandKey& key : kOperandKeys) {
      if (!one_in(5)) continue;
      const gemm8_type type = key.defaults.type == GEMM8_S32 ? 1 + below(GEMM8_S32) : any_type();
      c_.*key.member = operand(one_in(2) ? key.defaults.vector : 1 + below(2), type);
    }
    if (c_.kind == Kind::gemm && layout::is_float(c_.a.type)) {
      c_.a_quantization = quantization(c_.a_scale, GEMM8_PER_ROW);
    }
    if (layout::is_float(c_.b.type)) c_.b_quantization = quantization(c_.b_scale, GEMM8_PER_COLUMN);
    c_.accumulate = c_.c.type == GEMM8_S32 && one_in(2);
    if (one_in(3)) c_.bias = any_operand();
    while (one_in(2)) {
      const detail::PostOpRow& word = detail::kPostOps[below(detail::kPostOps.size())];
      PostOp post_op = bare_post_op(word.value);
      if (word.parameters > 0 && one_in(2)) post_op.alpha = any_float();
      if (word.parameters > 1 && one_in(2)) post_op.beta = any_float();
      if (word.operands > 0 && !one_in(8)) post_op.operand = any_operand();
      if (word.operands > 1 && one_in(2)) post_op.operand2 = any_operand();
      if (word.value == GEMM8_OP_SUM && one_in(2)) post_op.operand.type = any_type();
      c_.post_ops.push_back(post_op);
    }
  }

  std::mt19937_64 random_{20240229};  // NOLINT(cert-msc*): the same cases in every run
  Case c_;
};

TEST(RoundTrip, PrintedCasesReadBackEqual) {
  Draws draws;
  std::set<std::string> keys_seen;
  for (int valid = 0; valid < 20000;) {
    const Case c = draws.next_case();
    try {
      validate(c);
    } catch (const Mistake&) {
      continue;
    }
    ++valid;
    const std::string line = to_line(c);
    ASSERT_EQ(split(line, ' ').size(), 12U) << line;
    ASSERT_EQ(line, printable(line));
    ASSERT_TRUE(only_case(line) == c) << line;
    for (const Key& key : parse_keys(line.substr(line.find(':') + 1))) keys_seen.insert(key.name);
  }
  // The draws reach every post-op, and each of the 49 other keys that the printer writes.
  EXPECT_EQ(keys_seen.size(), detail::kPostOps.size() + 49) << testing::PrintToString(keys_seen);
}

}  // namespace
}  // namespace gemm8::driver::reading
