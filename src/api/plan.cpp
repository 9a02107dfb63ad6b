// Prepared plans: validation and code generation once, then runs with any number of rows.
#include <string>

#include "src/api/call.hpp"
#include "src/host/workspace.hpp"
#include "src/problem/aliasing.hpp"
#include "src/problem/validate.hpp"

using namespace gemm8::detail;

// Never moves, since the problem points into the descriptor, and that into the arrays here.
struct gemm8_plan {
 public:
  gemm8_plan(const gemm8_matmul_desc& desc, const Machine& machine)
      : desc_(desc), machine_(machine) {
    desc_.size = sizeof desc_;
    desc_.m = 1;
    describe_matmul(desc_, problem_);
    keep_arrays();
    describe_for_any_m();
    kernels_.emplace(problem_, machine.isa);
    for_each_schedule(kLastSpecialRowCount, [&](const Schedule& schedule, int64_t m) {
      kernels_->select(problem_, schedule, m);
    });
    for (int64_t m = 1; m <= std::min(kReadyRows, most_checked_rows_); ++m) {
      ready_jobs_.emplace_back(problem_, m, machine_, *kernels_);
    }
  }
  gemm8_plan(const gemm8_plan&) = delete;
  gemm8_plan& operator=(const gemm8_plan&) = delete;

  size_t workspace_size(int64_t max_m) const {
    int64_t bytes = 0;
    for_each_schedule(check_dimension(max_m, "max_m"), [&](const Schedule& schedule, int64_t) {
      bytes = std::max(bytes, make_scratch_layout(problem_, schedule).bytes);
    });
    const double most_work =
        estimate_nanoseconds(problem_, max_m, problem_.batch.count, machine_.isa);
    return Workspace::size_to_supply(bytes * useful_threads(most_work, machine_.threads));
  }

  void run(int64_t m, const void* a, void* c, const gemm8_context* context) const {
    if (m < 1 || m > most_checked_rows_ || is_verbose()) [[unlikely]] {
      gemm8_matmul_desc desc = desc_;
      desc.m = m;
      desc.a.data = a;
      desc.c.data = c;
      return run(desc, context);
    }
    const Execution execution = resolve_execution(context, machine_);
    const bool is_ready =
        m <= kReadyRows && ready_jobs_[m - 1].schedule.partition.tasks <= execution.machine.threads;
    const auto run_job = [&](const Job& job) {
      Member member = job.member(0);
      member.data[kA] = static_cast<const std::byte*>(a);
      member.data[kC] = static_cast<const std::byte*>(c);
      check_operands(problem_, member, m, problem_.batch);
      run_jobs({&job, 1}, job.schedule.partition.tasks, execution, &member);
    };
    is_ready ? run_job(ready_jobs_[m - 1])
             : run_job(Job(problem_, m, execution.machine, *kernels_));
  }

  void run(const gemm8_matmul_desc& desc, const gemm8_context* context) const {
    Problem problem;
    describe_matmul(desc, problem);
    check_matches(problem);
    run_logged(desc, [&] { solve(problem, resolve_execution(context, machine_), &*kernels_); });
  }

 private:
  using BatchArray = std::array<int64_t, GEMM8_MAX_BATCH_RANK>;

  // Up to here a run can be short enough for its scheduling to show.
  static constexpr int64_t kReadyRows = 16;

  void keep(const int64_t*& array) {
    if (array == nullptr) return;
    std::copy_n(array, desc_.batch_rank, batch_arrays_.emplace_front().begin());
    array = batch_arrays_.front().data();
  }

  void keep_arrays() {
    gemm8_epilogue& epilogue = desc_.epilogue;
    post_ops_.assign(epilogue.post_ops, epilogue.post_ops + epilogue.post_op_count);
    epilogue.post_ops = post_ops_.data();
    for (auto* array : {&desc_.batch_dims, &desc_.a.batch_strides, &desc_.b.batch_strides,
                        &desc_.c.batch_strides}) {
      keep(*array);
    }
    for (gemm8_operand* operand :
         {&desc_.a_scale, &desc_.a_zero_point, &desc_.b_scale, &desc_.b_zero_point,
          &epilogue.offset, &epilogue.bias, &epilogue.c_scale, &epilogue.c_zero_point}) {
      if (operand->form != 0) keep(operand->batch_strides);
    }
    for (gemm8_post_op& post_op : post_ops_) {
      if (post_op.operand.form != 0) keep(post_op.operand.batch_strides);
      if (post_op.operand2.form != 0) keep(post_op.operand2.batch_strides);
    }
  }

  // Row strides mean nothing for one row, so the problem is described with two if they allow that.
  // Runs beyond most_checked_rows_ are validated anew, and get their message there.
  void describe_for_any_m() {
    const std::string latest_error = gemm8_last_error();
    desc_.m = 2;
    if (guarded([&] { describe_matmul(desc_, problem_ = Problem()); }) != GEMM8_OK) {
      restore_message(latest_error.c_str());
      desc_.m = 1;
      describe_matmul(desc_, problem_ = Problem());
    }
    if (problem_.n > 0 && problem_.packed == nullptr)
      check_data(problem_.operands[kB], problem_.k, problem_.n, "b");
    if (problem_.n == 0 || problem_.batch.count != 1) return;
    most_checked_rows_ = desc_.m == 1 ? 1 : GEMM8_MAX_DIMENSION;
    for (int slot = 0; slot < problem_.operands.size(); ++slot) {
      const Operand& operand = problem_.operands[slot];
      const int64_t columns = problem_.extent_of(slot, 1).columns;
      if (slot == kB || operand.form != Form::matrix || columns == 0) continue;
      const bool is_by_rows = operand.row_stride > (columns - 1) * operand.col_stride;
      const int64_t room = is_by_rows ? int64_t{1} << 54 : operand.col_stride;
      most_checked_rows_ = std::min(most_checked_rows_, ceil_div(room, operand.row_stride));
    }
  }

  // Enough row counts to meet every kernel and the largest scratch of any run up to `max_m`.
  template <class Visit>
  void for_each_schedule(int64_t max_m, Visit&& visit) const {
    if (is_empty(problem_, max_m)) return;
    const auto visit_rows = [&](int64_t m) { visit(make_schedule(problem_, m, 1, machine_), m); };
    for (int64_t m = 1; m <= std::min(max_m, kLastSpecialRowCount); ++m) visit_rows(m);
    visit_rows(max_m);
  }

  void check_matches(const Problem& problem) const {
    if (problem.n != problem_.n || problem.k != problem_.k) {
      fail(GEMM8_INVALID_ARGUMENT, "n and k are %ld and %ld, but the plan's are %ld and %ld",
           problem.n, problem.k, problem_.n, problem_.k);
    }
    // The strides of a matrix without rows are not looked at.
    const auto has_same_layout = [&](const View& a, const View& b) {
      return a.form == b.form &&
             (problem.m == 0 || a.has_contiguous_rows() == b.has_contiguous_rows());
    };
    if (!kernels_->serves(problem, machine_.isa) || problem.batch.count != problem_.batch.count ||
        problem.a_quantization != problem_.a_quantization ||
        problem.b_has_a_unit_stride() != problem_.b_has_a_unit_stride() ||
        !std::ranges::equal(problem.operands, problem_.operands, has_same_layout)) {
      fail(GEMM8_INVALID_ARGUMENT,
           "desc differs from the plan's in a type, form, layout, post-op, batch size or packing");
    }
  }

  gemm8_matmul_desc desc_;
  std::vector<gemm8_post_op> post_ops_;
  std::forward_list<BatchArray> batch_arrays_;
  Machine machine_;
  Problem problem_;
  int64_t most_checked_rows_ = 0;
  // Complete after the constructor, so the runs that share it only read it.
  mutable std::optional<KernelSet> kernels_;
  std::vector<Job> ready_jobs_;
};

gemm8_status gemm8_plan_create(const gemm8_matmul_desc* desc, const gemm8_context* context,
                               gemm8_plan** plan) {
  return guarded([&] {
    check_pointer(plan, "plan");
    const Sized whole(desc, "desc");
    with_execution(context, [&](const Execution& execution) {
      *plan = new gemm8_plan(*whole, execution.machine);
    });
  });
}

void gemm8_plan_destroy(gemm8_plan* plan) { delete plan; }

gemm8_status gemm8_plan_workspace_size(const gemm8_plan* plan, int64_t max_m, size_t* bytes) {
  return guarded(
      [&] { check_pointer(bytes, "bytes") = check_pointer(plan, "plan").workspace_size(max_m); });
}

gemm8_status gemm8_plan_run(const gemm8_plan* plan, int64_t m, const void* a, void* c,
                            const gemm8_context* context) {
  return guarded([&] { check_pointer(plan, "plan").run(m, a, c, context); });
}

gemm8_status gemm8_plan_run_desc(const gemm8_plan* plan, const gemm8_matmul_desc* desc,
                                 const gemm8_context* context) {
  return guarded([&] { check_pointer(plan, "plan").run(*Sized(desc, "desc"), context); });
}
