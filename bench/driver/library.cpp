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
gemm8_context with_workspace(const Api& api, Problem& problem, gemm8_context context,
                             const Query& query) {
  api.check(query(&context.workspace_size));
  if (context.workspace_size == 0) return context;
  context.workspace = problem.arena.allocate("the workspace", context.workspace_size).data();
  std::memset(context.workspace, kDirt, context.workspace_size);
  return context;
}

// For the one entry that takes no context.
class GlobalSettings {
 public:
  GlobalSettings(const Api& api, const gemm8_context& context) : api_(api) {
    if (context.isa != GEMM8_ISA_AUTO) api.check(api.set_max_isa(context.isa));
    api.check(api.set_num_threads(context.num_threads));
  }
  ~GlobalSettings() {
    api_.set_max_isa(isa_);
    api_.set_num_threads(threads_);
  }
  GlobalSettings(const GlobalSettings&) = delete;
  GlobalSettings& operator=(const GlobalSettings&) = delete;

 private:
  const Api& api_;
  gemm8_isa isa_ = api_.get_isa();
  int32_t threads_ = api_.get_num_threads();
};

Run prepare_gemm(const Api& api, const gemm8_matmul_desc& d, const gemm8_context& context) {
  require_support(context.family == nullptr, "gemm8_gemm cannot be given a family");
  const Leading a(d.a, d.m, d.k);
  const Leading b(d.b, d.k, d.n);
  const Leading c(d.c, d.m, d.n);
  const int32_t za = scalar_of(d.a_zero_point);
  const int32_t zb = scalar_of(d.b_zero_point);
  return [=, &api, settings = std::make_shared<GlobalSettings>(api, context)] {
    const auto transpose = [&](const Leading& operand) {
      return operand.by_rows == c.by_rows ? GEMM8_NO_TRANS : GEMM8_TRANS;
    };
    api.check(api.gemm(c.by_rows ? GEMM8_ROW_MAJOR : GEMM8_COL_MAJOR, transpose(a), transpose(b),
                       d.m, d.n, d.k, d.a.type, d.a.data, a.dimension, za, d.b.type, d.b.data,
                       b.dimension, zb, static_cast<int32_t*>(d.c.data), c.dimension));
  };
}

Run prepare_plan(const Api& api, Problem& problem, const PackedProduct& product,
                 const gemm8_context& given) {
  // A plan must not depend on the m, A and C that it was made with.
  gemm8_matmul_desc outline = product.desc;
  outline.m = 0;
  outline.a.data = nullptr;
  outline.c.data = nullptr;
  const bool reads_c_as_operand = std::ranges::any_of(
      problem.spec.post_ops, [](const PostOp& op) { return op.operand.is_c || op.operand2.is_c; });
  gemm8_plan* created = nullptr;
  api.check(api.plan_create(reads_c_as_operand ? &product.desc : &outline, &given, &created));
  const std::shared_ptr<gemm8_plan> plan(created, api.plan_destroy);
  const gemm8_context context = with_workspace(api, problem, given, [&](size_t* bytes) {
    return api.plan_workspace_size(plan.get(), product.desc.m, bytes);
  });
  if (problem.spec.call == Call::plan_desc) {
    return [=, &api] { api.check(api.plan_run_desc(plan.get(), &product.desc, &context)); };
  }
  return [=, &api] {
    const gemm8_matmul_desc& d = product.desc;
    api.check(api.plan_run(plan.get(), d.m, d.a.data, d.c.data, &context));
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

Run prepare_groups(const Api& api, Problem& problem, const gemm8_context& given) {
  const auto call = std::make_shared<Groups>();
  const bool shares_b = problem.spec.shared_b;
  for (const Product& product : problem.products) {
    if (product.member == 0) call->members.emplace_back();
    Groups::Members& members = call->members.back();
    if (product.member == 0 || !shares_b) members.products.push_back(pack(api, problem, product));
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
  const gemm8_context context = with_workspace(api, problem, given, [&](size_t* bytes) {
    return api.matmul_groups_workspace_size(call->groups.data(), count, &given, bytes);
  });
  return [=, &api] { api.check(api.matmul_groups(call->groups.data(), count, &context)); };
}

// `operands` has a descriptor, and keeps alive what that points to.
template <class Operands, class Query, class Entry>
Run prepare_call(const Api& api, Problem& problem, const gemm8_context& given,
                 const Operands& operands, Query query, Entry entry) {
  const gemm8_context context = with_workspace(
      api, problem, given, [&](size_t* bytes) { return query(&operands.desc, &given, bytes); });
  return [=, &api] { api.check(entry(&operands.desc, &context)); };
}

Run prepare(const Api& api, Problem& problem, const gemm8_context& context) {
  const Case& spec = problem.spec;
  if (spec.kind == Kind::eltwise) {
    return prepare_call(api, problem, context, Packed<gemm8_elementwise_desc>{problem.elementwise},
                        api.elementwise_workspace_size, api.elementwise);
  }
  if (spec.kind == Kind::conv) {
    return prepare_call(api, problem, context, pack_filter(api, problem),
                        api.convolution_workspace_size, api.convolution);
  }
  if (spec.pointers > 0) return prepare_groups(api, problem, context);
  if (spec.call == Call::gemm) return prepare_gemm(api, problem.products.front().desc, context);
  const PackedProduct product = pack(api, problem, problem.products.front());
  if (spec.call != Call::matmul) return prepare_plan(api, problem, product, context);
  return prepare_call(api, problem, context, product, api.matmul_workspace_size, api.matmul);
}

}  // namespace

void Api::check(gemm8_status status) const {
  if (status == GEMM8_OK) return;
  const std::string text = "gemm8 returned status " + std::to_string(status) + ": " + last_error();
  if (status == GEMM8_UNSUPPORTED) throw Declined(text);
  throw std::runtime_error(text);
}

Implementation library(const Api& api, const std::string& name) {
  return {name, std::bind_front(prepare, std::cref(api)), &api};
}

void visit_kernels(Problem& problem, gemm8_isa isa, gemm8_kernel_visitor visit, void* user_data) {
  const Api& api = kLinked;
  if (problem.spec.kind == Kind::eltwise) {
    api.check(gemm8_elementwise_kernels(&problem.elementwise, isa, visit, user_data));
  }
  if (problem.spec.kind == Kind::conv) {
    const auto convolution = pack_filter(api, problem);
    api.check(gemm8_convolution_kernels(&convolution.desc, isa, visit, user_data));
  }
  for (const Product& product : problem.products) {
    if (product.member != 0) continue;
    const PackedProduct packed = pack(api, problem, product);
    api.check(gemm8_matmul_kernels(&packed.desc, isa, visit, user_data));
  }
}

}  // namespace gemm8::driver
