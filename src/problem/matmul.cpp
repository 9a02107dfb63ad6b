// Products and elementwise passes.
#include "src/problem/groups.hpp"
#include "src/problem/validate.hpp"

namespace gemm8::detail {
namespace {

constexpr int64_t kMaxBatchCount = int64_t{1} << 40;
constexpr int64_t kMaxBatchSpan = int64_t{1} << 54;

void describe_batch(const gemm8_matmul_desc& desc, Batch& batch) {
  if (check_range(desc.batch_rank, 0, GEMM8_MAX_BATCH_RANK, "batch_rank") == 0) return;
  check_pointer(desc.batch_dims, "batch_dims");
  for (const int64_t dim : std::span(desc.batch_dims, desc.batch_rank)) {
    batch.dims.push_back(check_dimension(dim, "an element of batch_dims"));
    if (__builtin_mul_overflow(batch.count, dim, &batch.count) || batch.count > kMaxBatchCount) {
      fail(GEMM8_INVALID_ARGUMENT, "batch_dims give more than %ld products", kMaxBatchCount);
    }
  }
}

void describe_b(const gemm8_matmul_desc& desc, Problem& problem) {
  const int64_t m = problem.m, n = problem.n, k = problem.k;
  problem.operands[kBScale] = {check_floats(desc.b_scale, m, n, kColumnForms, "b_scale"),
                               "b_scale"};
  problem.operands[kBZeroPoint] = {
      check_integers(desc.b_zero_point, m, n, kColumnForms, "b_zero_point"), "b_zero_point"};
  if (desc.packed_b == nullptr) {
    problem.operands[kB] = {check_matrix(desc.b, k, n, kByteTypes, "b"), "b"};
    return;
  }
  const gemm8_packed& packed = *desc.packed_b;
  if (desc.b.data != nullptr) fail(GEMM8_INVALID_ARGUMENT, "b.data and packed_b are both set");
  if (packed.k != k || packed.n != n) {
    fail(GEMM8_INVALID_ARGUMENT, "packed_b has the shape %ld x %ld, but k x n is %ld x %ld",
         packed.k, packed.n, k, n);
  }
  if (desc.b.type != 0) check_type(desc.b.type, {packed.type}, "b.type, beside this packed_b,");
  use_packed(packed, problem);
  problem.operands[kB].batch_strides = desc.b.batch_strides;
}

Quantization check_a_quantization(const gemm8_matmul_desc& desc, const Operands& operands) {
  const auto [range, form, type, narrow] = desc.a_quantization;
  if (desc.packed_b != nullptr && desc.packed_b->grouping.format && !is_byte(operands[kA].type) &&
      !operands[kAScale] && !operands[kAZeroPoint] && (range | form | type | narrow) == 0) {
    return {.type = Type::s8, .by_span = true};
  }
  return check_quantization(desc.a_quantization, operands[kA].type, operands[kAScale],
                            operands[kAZeroPoint], kRowForms, "a_quantization");
}

}  // namespace

void use_packed(const gemm8_packed& packed, Problem& problem) {
  problem.packed = &packed;
  problem.operands[kB] = {{.type = packed.type}, "packed_b"};
  const auto take = [&](Slot slot, const void* section, Type type) {
    if (problem.operands[slot] || section == nullptr) return false;
    problem.operands[slot] = {{.col_stride = size_of(type), .type = type, .form = Form::column}};
    return true;
  };
  problem.from_packed.scale = take(kBScale, packed.scales, Type::f32);
  problem.from_packed.zero_point = take(kBZeroPoint, packed.zero_points, Type::s32);
}

void check_batch_strides(const Problem& problem) {
  if (problem.batch.count <= 1) return;
  for (int slot = 0; slot < problem.operands.size(); ++slot) {
    const Operand& operand = problem.operands[slot];
    if (operand.batch_strides == nullptr) continue;
    int64_t last = 0;
    for (int d = 0; d < problem.batch.dims.size(); ++d) {
      const int64_t steps = problem.batch.dims[d] - 1;
      const int64_t stride = operand.batch_strides[d];
      if (steps == 0) continue;
      if (stride < 0 || stride > kMaxBatchSpan / steps) {
        fail(GEMM8_INVALID_ARGUMENT, "%s.batch_strides[%d] is %ld; it must be from 0 to %ld",
             slot == kB ? "b" : operand.name, d, stride, kMaxBatchSpan / steps);
      }
      last += stride * steps;
    }
    if (slot == kB && problem.packed != nullptr && last >= problem.packed->count) {
      fail(GEMM8_INVALID_ARGUMENT, "b.batch_strides reach matrix %ld, but packed_b holds %ld", last,
           problem.packed->count);
    }
  }
}

void describe(const gemm8_matmul_desc& desc, Problem& problem) {
  const int64_t m = problem.m = problem.takes_any_m ? kAnyRows : check_dimension(desc.m, "m");
  const int64_t n = problem.n = check_dimension(desc.n, "n");
  const int64_t k = problem.k = check_dimension(desc.k, "k");
  Operands& operands = problem.operands;
  operands[kA] = {check_matrix(desc.a, m, k, kByteOrFloatTypes, "a"), "a"};
  operands[kC] = {check_matrix(desc.c, m, n, kAllTypes, "c"), "c"};
  const bool a_has_groups = (desc.a_scale.k_group | desc.a_zero_point.k_group) != 0;
  if (a_has_groups) {
    describe_groups_of_a(desc, problem);
  } else {
    operands[kAScale] = {check_floats(desc.a_scale, m, n, kRowForms, "a_scale"), "a_scale"};
    operands[kAZeroPoint] = {check_integers(desc.a_zero_point, m, n, kRowForms, "a_zero_point"),
                             "a_zero_point"};
  }
  problem.a_quantization = check_a_quantization(desc, operands);
  problem.is_matmul = true;
  problem.propagates_nan =
      check_range(desc.propagate_nan, 0, 1, "propagate_nan") != 0 && problem.quantizes_a();
  if (problem.finds_a_scale() || (problem.propagates_nan && problem.a_quantization.by_span)) {
    operands[kAScale] = {{.row_stride = sizeof(float), .type = Type::f32, .form = Form::row}};
  }
  describe_b(desc, problem);
  if (a_has_groups || (problem.packed != nullptr && problem.packed->grouping.format)) {
    describe_links(desc, problem);
  }
  describe_epilogue(desc.epilogue, problem);
  describe_batch(desc, problem.batch);
  problem.classify_operands();
  check_batch_strides(problem);
}

void describe(const gemm8_elementwise_desc& desc, Problem& problem) {
  problem.kind = Kind::elementwise;
  const int64_t m = problem.m = problem.takes_any_m ? kAnyRows : check_dimension(desc.m, "m");
  const int64_t n = problem.n = check_dimension(desc.n, "n");

  Operands& operands = problem.operands;
  operands[kA] = {check_matrix(desc.input, m, n, kAllTypes, "input"), "input"};
  operands[kC] = {check_matrix(desc.output, m, n, kAllTypes, "output"), "output"};
  operands[kAScale] = {check_floats(desc.scale, m, n, kVectorForms, "scale"), "scale"};
  operands[kAZeroPoint] = {check_integers(desc.zero_point, m, n, kVectorForms, "zero_point"),
                           "zero_point"};
  problem.a_quantization.type = operands[kA].type;
  describe_epilogue(desc.epilogue, problem);
  problem.classify_operands();
}

}  // namespace gemm8::detail
