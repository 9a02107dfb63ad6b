// Plans: validation and code generation once, then runs with any number of rows or images.
#include <variant>

#include "src/api/call.hpp"
#include "src/execute/prepared.hpp"
#include "src/planner/joining.hpp"
#include "src/problem/convolution.hpp"
#include "src/problem/validate.hpp"
#include "src/weights/joined_filter.hpp"

using namespace gemm8::detail;

namespace {

// The fields of each descriptor that a run sets.
void set_run(gemm8_matmul_desc& desc, int64_t items, const void* a, void* c) {
  desc.m = items;
  desc.a.data = a;
  desc.c.data = c;
}
void set_run(gemm8_elementwise_desc& desc, int64_t items, const void* a, void* c) {
  desc.m = items;
  desc.input.data = a;
  desc.output.data = c;
}
void set_run(gemm8_convolution_desc& desc, int64_t items, const void* a, void* c) {
  desc.batch = items;
  desc.input.data = a;
  desc.output.data = c;
}

int64_t items_of(const gemm8_convolution_desc& desc) { return desc.batch; }
int64_t items_of(const auto& desc) { return desc.m; }

// A descriptor with its own copies of the arrays that it points to, and its Problem. It never
// moves.
class Described {
 public:
  template <class Desc>
  Described(const Desc& given, const Machine& machine) : desc_(given) {
    Desc& desc = std::get<Desc>(desc_);
    desc.size = sizeof desc;
    set_run(desc, 1, nullptr, nullptr);
    // The arrays are copied only once their sizes are known to be right.
    Problem one_item;
    describe(desc, one_item);
    keep_post_ops(desc.epilogue);
    if constexpr (std::is_same_v<Desc, gemm8_matmul_desc>) keep_batch_arrays(desc);
    problem_.takes_any_m = true;
    if constexpr (std::is_same_v<Desc, gemm8_convolution_desc>) {
      const Joining joining = choose_joining(one_item, machine);
      describe(with_joined_groups(desc, joining.groups, machine.isa), problem_);
      if (problem_.patches) problem_.patches->parts = joining.parts;
    } else {
      describe(desc, problem_);
    }
    const Operand& b = problem_.operands[kB];
    if (problem_.packed == nullptr) check_data(b, problem_.k, problem_.n, b.name);
  }
  Described(const Described&) = delete;
  Described& operator=(const Described&) = delete;

  const Problem& problem() const { return problem_; }

  // Calls use(desc) with the descriptor of one run.
  template <class Use>
  void with_run(int64_t items, const void* a, void* c, Use&& use) const {
    std::visit(
        [&](auto desc) {
          set_run(desc, items, a, c);
          use(desc);
        },
        desc_);
  }

 private:
  using BatchArray = std::array<int64_t, GEMM8_MAX_BATCH_RANK>;

  gemm8_convolution_desc with_joined_groups(gemm8_convolution_desc desc, int64_t joined, Isa isa) {
    if (joined == 1) return desc;
    joined_filter_ = join_groups(*desc.packed_filter, desc.in_channels / desc.groups, joined, isa);
    // An output must still stay clear of the caller's filter.
    joined_filter_->image = desc.packed_filter->image;
    joined_filter_->image_bytes = desc.packed_filter->image_bytes;
    desc.packed_filter = joined_filter_.get();
    desc.groups /= joined;
    return desc;
  }

  void keep_post_ops(gemm8_epilogue& epilogue) {
    post_ops_.assign(epilogue.post_ops, epilogue.post_ops + epilogue.post_op_count);
    epilogue.post_ops = post_ops_.data();
  }

  void keep_batch_arrays(gemm8_matmul_desc& desc) {
    const auto keep = [&](const int64_t*& array) {
      if (array == nullptr) return;
      std::copy_n(array, desc.batch_rank, batch_arrays_.emplace_front().begin());
      array = batch_arrays_.front().data();
    };
    gemm8_epilogue& epilogue = desc.epilogue;
    for (auto* array :
         {&desc.batch_dims, &desc.a.batch_strides, &desc.b.batch_strides, &desc.c.batch_strides}) {
      keep(*array);
    }
    for (gemm8_operand* operand :
         {&desc.a_scale, &desc.a_zero_point, &desc.b_scale, &desc.b_zero_point, &epilogue.offset,
          &epilogue.bias, &epilogue.c_scale, &epilogue.c_zero_point}) {
      if (operand->form != 0) keep(operand->batch_strides);
    }
    for (gemm8_post_op& post_op : post_ops_) {
      if (post_op.operand.form != 0) keep(post_op.operand.batch_strides);
      if (post_op.operand2.form != 0) keep(post_op.operand2.batch_strides);
    }
  }

  std::variant<gemm8_matmul_desc, gemm8_elementwise_desc, gemm8_convolution_desc> desc_;
  std::vector<gemm8_post_op> post_ops_;
  std::forward_list<BatchArray> batch_arrays_;
  std::unique_ptr<gemm8_packed> joined_filter_;
  Problem problem_;
};

}  // namespace

struct gemm8_plan {
  template <class Desc>
  gemm8_plan(const Desc& desc, const Machine& machine)
      : described(desc, machine), prepared(described.problem(), machine, items_of(desc)) {}

  const Described described;
  const Prepared prepared;
};

namespace {

template <class Desc>
gemm8_status create_plan(const Desc* desc, const gemm8_context* context, gemm8_plan** plan) {
  return guarded([&] {
    check_pointer(plan, "plan");
    const Sized whole(desc, "desc");
    with_execution(context, [&](const Execution& execution) {
      *plan = new gemm8_plan(*whole, execution.machine);
    });
  });
}

// A run that is empty, logged or out of range. Its descriptor gives the log line or the message.
[[gnu::noinline]] void run_described(const gemm8_plan& plan, int64_t items, const void* a, void* c,
                                     const gemm8_context* context) {
  plan.described.with_run(items, a, c, [&](const auto& desc) {
    Problem problem;
    describe(desc, problem);
    run_logged(desc, [&] {
      const Execution execution = resolve_execution(context, plan.prepared.machine());
      if (problem.is_empty(problem.m)) return report_empty_call(execution);
      plan.prepared.run(items, a, c, context);
    });
  });
}

}  // namespace

gemm8_status gemm8_plan_create(const gemm8_matmul_desc* desc, const gemm8_context* context,
                               gemm8_plan** plan) {
  return create_plan(desc, context, plan);
}

gemm8_status gemm8_elementwise_plan_create(const gemm8_elementwise_desc* desc,
                                           const gemm8_context* context, gemm8_plan** plan) {
  return create_plan(desc, context, plan);
}

gemm8_status gemm8_convolution_plan_create(const gemm8_convolution_desc* desc,
                                           const gemm8_context* context, gemm8_plan** plan) {
  return create_plan(desc, context, plan);
}

void gemm8_plan_destroy(gemm8_plan* plan) { delete plan; }

gemm8_status gemm8_plan_workspace_size(const gemm8_plan* plan, int64_t max_m, size_t* bytes) {
  return guarded([&] {
    const Prepared& prepared = check_pointer(plan, "plan").prepared;
    check_pointer(bytes, "bytes") = prepared.workspace_size(check_dimension(max_m, "max_m"));
  });
}

gemm8_status gemm8_plan_run(const gemm8_plan* plan, int64_t m, const void* a, void* c,
                            const gemm8_context* context) {
  return guarded([&] {
    const Prepared& prepared = check_pointer(plan, "plan").prepared;
    if (m < 1 || m > prepared.most_items() || is_verbose()) [[unlikely]] {
      return run_described(*plan, m, a, c, context);
    }
    prepared.run(m, a, c, context);
  });
}

gemm8_status gemm8_plan_run_desc(const gemm8_plan* plan, const gemm8_matmul_desc* desc,
                                 const gemm8_context* context) {
  return guarded([&] {
    const Problem& planned = check_pointer(plan, "plan").described.problem();
    const Sized whole(desc, "desc");
    if (!planned.is_matmul) {
      fail(GEMM8_INVALID_ARGUMENT, "the plan is for a pass or a convolution, not for a product");
    }
    Problem problem;
    describe(*whole, problem);
    if (problem.n != planned.n || problem.k != planned.k) {
      fail(GEMM8_INVALID_ARGUMENT, "n and k are %ld and %ld, but the plan's are %ld and %ld",
           problem.n, problem.k, planned.n, planned.k);
    }
    if (!plan->prepared.serves(problem)) {
      fail(GEMM8_INVALID_ARGUMENT,
           "desc differs from the plan's in a type, form, layout, post-op, batch size or packing");
    }
    run_logged(*whole, [&] {
      const Execution execution = resolve_execution(context, plan->prepared.machine());
      if (problem.is_empty(problem.m)) return report_empty_call(execution);
      plan->prepared.run(problem, execution);
    });
  });
}
