#include "bench/driver/library.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "bench/driver/packing.hpp"

namespace gemm8::driver {
namespace {

constexpr int kDirt = 0x55;

// Exactly as much as the library asks for, and dirty.
template <class Query>
gemm8_context with_workspace(Problem& problem, gemm8_context context, const Query& query) {
  require_ok(query(&context.workspace_size));
  if (context.workspace_size == 0) return context;
  context.workspace = problem.arena.allocate("the workspace", context.workspace_size).data();
  std::memset(context.workspace, kDirt, context.workspace_size);
  return context;
}

// For the one entry that takes no context.
class GlobalSettings {
 public:
  explicit GlobalSettings(const gemm8_context& context) {
    if (context.isa != GEMM8_ISA_AUTO) require_ok(gemm8_set_max_isa(context.isa));
    require_ok(gemm8_set_num_threads(context.num_threads));
  }
  ~GlobalSettings() {
    gemm8_set_max_isa(isa_);
    gemm8_set_num_threads(threads_);
  }
  GlobalSettings(const GlobalSettings&) = delete;
  GlobalSettings& operator=(const GlobalSettings&) = delete;

 private:
  gemm8_isa isa_ = gemm8_get_isa();
  int32_t threads_ = gemm8_get_num_threads();
};

// A matrix as BLAS describes it.
struct Leading {
  bool by_rows;
  int64_t dimension;

  template <class Matrix>
  Leading(const Matrix& matrix, int64_t rows, int64_t columns)
      : by_rows(matrix.col_stride <= 1 && (matrix.row_stride >= columns || rows <= 1)),
        dimension(by_rows ? std::max({matrix.row_stride, columns, int64_t{1}})
                          : std::max({matrix.col_stride, rows, int64_t{1}})) {}
};

Run prepare_gemm(const gemm8_matmul_desc& d, const gemm8_context& context) {
  const Leading a(d.a, d.m, d.k);
  const Leading b(d.b, d.k, d.n);
  const Leading c(d.c, d.m, d.n);
  const int32_t za = scalar_of(d.a_zero_point);
  const int32_t zb = scalar_of(d.b_zero_point);
  return [=, settings = std::make_shared<GlobalSettings>(context)] {
    const auto transpose = [&](const Leading& operand) {
      return operand.by_rows == c.by_rows ? GEMM8_NO_TRANS : GEMM8_TRANS;
    };
    require_ok(gemm8_gemm(c.by_rows ? GEMM8_ROW_MAJOR : GEMM8_COL_MAJOR, transpose(a), transpose(b),
                          d.m, d.n, d.k, d.a.type, d.a.data, a.dimension, za, d.b.type, d.b.data,
                          b.dimension, zb, static_cast<int32_t*>(d.c.data), c.dimension));
  };
}

Run prepare_plan(Problem& problem, const PackedProduct& product, const gemm8_context& given) {
  // A plan must not depend on the m, A and C that it was made with.
  gemm8_matmul_desc outline = product.desc;
  outline.m = 0;
  outline.a.data = nullptr;
  outline.c.data = nullptr;
  const bool reads_c_as_operand = std::ranges::any_of(
      problem.spec.post_ops, [](const PostOp& op) { return op.operand.is_c || op.operand2.is_c; });
  gemm8_plan* created = nullptr;
  require_ok(gemm8_plan_create(reads_c_as_operand ? &product.desc : &outline, &given, &created));
  const std::shared_ptr<gemm8_plan> plan(created, gemm8_plan_destroy);
  const gemm8_context context = with_workspace(problem, given, [&](size_t* bytes) {
    return gemm8_plan_workspace_size(plan.get(), product.desc.m, bytes);
  });
  if (problem.spec.call == Call::plan_desc) {
    return [=] { require_ok(gemm8_plan_run_desc(plan.get(), &product.desc, &context)); };
  }
  return [=] {
    const gemm8_matmul_desc& d = product.desc;
    require_ok(gemm8_plan_run(plan.get(), d.m, d.a.data, d.c.data, &context));
  };
}

struct Groups {
  struct Members {
    std::vector<PackedProduct> products;
    std::vector<const void*> a, b;
    std::vector<const gemm8_packed*> packed_b;
    std::vector<void*> c;
  };
  std::deque<Members> members;
  std::vector<gemm8_group> groups;
};

Run prepare_groups(Problem& problem, const gemm8_context& given) {
  const auto call = std::make_shared<Groups>();
  const bool shares_b = problem.spec.shared_b;
  for (const Product& product : problem.products) {
    if (product.member == 0) call->members.emplace_back();
    Groups::Members& members = call->members.back();
    if (product.member == 0 || !shares_b) members.products.push_back(pack(problem, product));
    members.a.push_back(product.desc.a.data);
    members.b.push_back(product.desc.b.data);
    members.packed_b.push_back(members.products.back().desc.packed_b);
    members.c.push_back(product.desc.c.data);
  }
  const bool is_plain = problem.spec.weights == Weights::plain;
  for (const Groups::Members& members : call->members) {
    call->groups.push_back({.desc = &members.products.front().desc,
                            .count = std::ssize(members.a),
                            .a = members.a.data(),
                            .b = is_plain && !shares_b ? members.b.data() : nullptr,
                            .packed_b = !is_plain && !shares_b ? members.packed_b.data() : nullptr,
                            .c = members.c.data()});
  }
  const int64_t count = std::ssize(call->groups);
  const gemm8_context context = with_workspace(problem, given, [&](size_t* bytes) {
    return gemm8_matmul_groups_workspace_size(call->groups.data(), count, &given, bytes);
  });
  return [=] { require_ok(gemm8_matmul_groups(call->groups.data(), count, &context)); };
}

// `operands` has a descriptor, and keeps alive what that points to.
template <class Operands, class Query, class Entry>
Run prepare_call(Problem& problem, const gemm8_context& given, const Operands& operands,
                 Query query, Entry entry) {
  const gemm8_context context = with_workspace(
      problem, given, [&](size_t* bytes) { return query(&operands.desc, &given, bytes); });
  return [=] { require_ok(entry(&operands.desc, &context)); };
}

Run prepare(Problem& problem, const gemm8_context& context) {
  const Case& spec = problem.spec;
  if (spec.kind == Kind::eltwise) {
    return prepare_call(problem, context, Packed<gemm8_elementwise_desc>{problem.elementwise},
                        gemm8_elementwise_workspace_size, gemm8_elementwise);
  }
  if (spec.kind == Kind::conv) {
    return prepare_call(problem, context, pack_filter(problem), gemm8_convolution_workspace_size,
                        gemm8_convolution);
  }
  if (spec.pointers > 0) return prepare_groups(problem, context);
  if (spec.call == Call::gemm) return prepare_gemm(problem.products.front().desc, context);
  const PackedProduct product = pack(problem, problem.products.front());
  if (spec.call != Call::matmul) return prepare_plan(problem, product, context);
  return prepare_call(problem, context, product, gemm8_matmul_workspace_size, gemm8_matmul);
}

}  // namespace

void require_ok(gemm8_status status) {
  if (status == GEMM8_OK) return;
  throw std::runtime_error("gemm8 returned status " + std::to_string(status) + ": " +
                           gemm8_last_error());
}

Implementation library() { return {"gemm8", prepare, true}; }

void visit_kernels(Problem& problem, gemm8_isa isa, gemm8_kernel_visitor visit, void* user_data) {
  if (problem.spec.kind == Kind::eltwise) {
    require_ok(gemm8_elementwise_kernels(&problem.elementwise, isa, visit, user_data));
  }
  if (problem.spec.kind == Kind::conv) {
    const auto convolution = pack_filter(problem);
    require_ok(gemm8_convolution_kernels(&convolution.desc, isa, visit, user_data));
  }
  for (const Product& product : problem.products) {
    if (product.member != 0) continue;
    const PackedProduct packed = pack(problem, product);
    require_ok(gemm8_matmul_kernels(&packed.desc, isa, visit, user_data));
  }
}

}  // namespace gemm8::driver
