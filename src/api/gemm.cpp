// The one-line product. Its callers have no plan and often repeat a few shapes, so each thread
// keeps the validated problems and the recipes of its latest ones.
#include "src/api/call.hpp"
#include "src/os/per_thread.hpp"
#include "src/planner/shape_of.hpp"

using namespace gemm8::detail;

namespace {

struct Strides {
  int64_t row, column;
};

// Here 0 is no default, and the message has the BLAS name.
Strides check_leading_dimension(int64_t ld, bool by_rows, int64_t rows, int64_t columns,
                                const char* name) {
  const int64_t lines = by_rows ? rows : columns;
  const int64_t length = by_rows ? columns : rows;
  if (lines <= 1 || length == 0) {
    ld = std::max<int64_t>(length, 1);
  } else {
    check_range(ld, length, (int64_t{1} << 54) / lines, name);
  }
  return by_rows ? Strides{ld, 1} : Strides{1, ld};
}

gemm8_operand zero_point(const int32_t& value) {
  return value == 0 ? gemm8_operand{} : gemm8_operand{.data = &value, .form = GEMM8_SCALAR};
}

// All but the addresses.
struct Arguments {
  int64_t m, n, k;
  int64_t lda, ldb, ldc;
  gemm8_layout layout;
  gemm8_transpose trans_a, trans_b;
  gemm8_type a_type, b_type;
  int32_t a_zero_point, b_zero_point;

  bool operator==(const Arguments&) const = default;
};

// It points at the zero points in `given`.
gemm8_matmul_desc descriptor_of(const Arguments& given, const void* a, const void* b, int32_t* c) {
  const gemm8_layout layout = given.layout;
  check_range(layout, GEMM8_ROW_MAJOR, GEMM8_COL_MAJOR, "layout");
  check_range(given.trans_a, GEMM8_NO_TRANS, GEMM8_TRANS, "trans_a");
  check_range(given.trans_b, GEMM8_NO_TRANS, GEMM8_TRANS, "trans_b");
  check_type(given.a_type, kByteTypes, "a_type");
  check_type(given.b_type, kByteTypes, "b_type");
  const int64_t m = check_dimension(given.m, "m");
  const int64_t n = check_dimension(given.n, "n");
  const int64_t k = check_dimension(given.k, "k");
  const Strides in_a = check_leading_dimension(given.lda, layout == given.trans_a, m, k, "lda");
  const Strides in_b = check_leading_dimension(given.ldb, layout == given.trans_b, k, n, "ldb");
  const Strides in_c = check_leading_dimension(given.ldc, layout == GEMM8_ROW_MAJOR, m, n, "ldc");
  return {.size = sizeof(gemm8_matmul_desc),
          .m = m,
          .n = n,
          .k = k,
          .a = {a, given.a_type, in_a.row, in_a.column},
          .b = {b, given.b_type, in_b.row, in_b.column},
          .c = {c, GEMM8_S32, in_c.row, in_c.column},
          .a_zero_point = zero_point(given.a_zero_point),
          .b_zero_point = zero_point(given.b_zero_point)};
}

struct KnownCall {
  KnownCall(const Arguments& given, const Machine& planned_for)
      : arguments(given), machine(planned_for) {
    describe(descriptor_of(arguments, nullptr, nullptr, nullptr), problem);
    if (problem.is_empty(problem.m)) return;
    book = RecipeBook::recent(problem);
    recipe = book->find(shape_of(problem, problem.m), machine);
  }

  const Arguments arguments;
  const Machine machine;
  Problem problem;
  std::shared_ptr<RecipeBook> book;
  std::optional<Recipe> recipe;  // none if there is nothing to compute
};

// No caller's thread pool is involved, so a thread never starts one such call inside another.
class KnownCalls {
 public:
  KnownCall& find(const Arguments& arguments, const Machine& machine) {
    for (std::optional<KnownCall>& call : calls_) {
      if (call && call->arguments == arguments && call->machine == machine) return *call;
    }
    return calls_[oldest_++ % calls_.size()].emplace(arguments, machine);
  }

 private:
  std::array<std::optional<KnownCall>, 4> calls_;
  size_t oldest_ = 0;
};

void run(const Arguments& arguments, const void* a, const void* b, int32_t* c) {
  with_execution(nullptr, [&](const Execution& execution) {
    KnownCall& call = per_thread<KnownCalls>()->find(arguments, execution.machine);
    if (!call.recipe) return report_empty_call(execution);
    call.problem.operands[kA].data = static_cast<const std::byte*>(a);
    call.problem.operands[kB].data = static_cast<const std::byte*>(b);
    call.problem.operands[kC].data = reinterpret_cast<const std::byte*>(c);
    run_job(Job(call.problem, *call.recipe), execution);
  });
}

}  // namespace

gemm8_status gemm8_gemm(gemm8_layout layout, gemm8_transpose trans_a, gemm8_transpose trans_b,
                        int64_t m, int64_t n, int64_t k, gemm8_type a_type, const void* a,
                        int64_t lda, int32_t a_zero_point, gemm8_type b_type, const void* b,
                        int64_t ldb, int32_t b_zero_point, int32_t* c, int64_t ldc) {
  return guarded([&] {
    const Arguments arguments{m,       n,       k,      lda,    ldb,          ldc,         layout,
                              trans_a, trans_b, a_type, b_type, a_zero_point, b_zero_point};
    run_and_log(
        [&] { run(arguments, a, b, c); },
        [&](double seconds) { log_call(descriptor_of(arguments, a, b, c), last_call(), seconds); });
  });
}
