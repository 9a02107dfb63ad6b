#include "bench/driver/bare_gemm.hpp"

#include "bench/common/sums.hpp"
#include "bench/driver/library.hpp"

namespace gemm8::driver {
namespace {

template <class Matrix>
Leading leading_of(const Matrix& matrix, int64_t rows, int64_t columns) {
  require_support((matrix.col_stride <= 1 && (matrix.row_stride >= columns || rows <= 1)) ||
                      (matrix.row_stride <= 1 && (matrix.col_stride >= rows || columns <= 1)),
                  "a GEMM has leading dimensions, and no other strides");
  return {matrix, rows, columns};
}

int64_t zero_point_of(const gemm8_operand& operand) {
  require_support(!bench::present(operand) || operand.form == GEMM8_SCALAR,
                  "a GEMM has one zero point for a matrix");
  return scalar_of(operand);
}

BareGemm describe(const gemm8_matmul_desc& d, bool may_pack) {
  require_support(d.a.type == GEMM8_U8 && d.b.type == GEMM8_S8, "its GEMM is for u8 x s8");
  require_support(d.batch_rank == 0, "a GEMM has no batch");
  require_support(d.m > 0 && d.n > 0 && d.k > 0, "an empty product");
  const Leading a = leading_of(d.a, d.m, d.k);
  const Leading b = leading_of(d.b, d.k, d.n);
  const BareGemm gemm{.m = d.m,
                      .n = d.n,
                      .k = d.k,
                      .a = static_cast<const uint8_t*>(d.a.data),
                      .b = static_cast<const int8_t*>(d.b.data),
                      .lda = a.dimension,
                      .ldb = b.dimension,
                      .trans_a = !a.by_rows,
                      .trans_b = !b.by_rows,
                      .a_zero_point = zero_point_of(d.a_zero_point),
                      .b_zero_point = zero_point_of(d.b_zero_point),
                      .may_pack = may_pack};
  const auto reach = [](int64_t zero_point, int64_t low, int64_t high) {
    return static_cast<double>(std::max(high - zero_point, zero_point - low));
  };
  const double most = reach(gemm.a_zero_point, 0, 255) * reach(gemm.b_zero_point, -128, 127);
  require_support(most * static_cast<double>(d.k) <= INT32_MAX, "the sums may not fit in 32 bits");
  return gemm;
}

}  // namespace

Prepare from_bare_gemm(const std::function<Run(const BareGemm&)>& prepare) {
  return [prepare](Problem& problem, const gemm8_context& given) -> Run {
    require_plain_product(problem.spec);
    const gemm8_context context{.size = sizeof context, .num_threads = given.num_threads};
    std::vector<Run> steps;
    for (const Product& product : problem.products) {
      const gemm8_matmul_desc& d = product.desc;
      BareGemm gemm = describe(d, problem.spec.weights != Weights::plain);
      if (bench::is_bare(d) && d.c.col_stride <= 1 && d.c.row_stride >= d.n) {
        gemm.c = static_cast<int32_t*>(d.c.data);
        gemm.ldc = d.c.row_stride;
        steps.push_back(prepare(gemm));
        continue;
      }
      require_support(bench::has_one_scale(d), bench::kOneScale);
      gemm.c = reinterpret_cast<int32_t*>(problem.arena.allocate("the sums", 4 * d.m * d.n).data());
      gemm.ldc = d.n;
      steps.push_back(prepare(gemm));
      steps.emplace_back([context, pass = bench::pass_after(d, {gemm.c, GEMM8_S32, d.n, 1})] {
        kLinked.check(gemm8_elementwise(&pass, &context));
      });
    }
    return [steps] {
      for (const Run& step : steps) step();
    };
  };
}

}  // namespace gemm8::driver
