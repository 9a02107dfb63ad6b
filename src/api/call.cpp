#include "src/api/call.hpp"

#include "jit/x86/generate.hpp"
#include "src/host/workspace.hpp"
#include "src/problem/aliasing.hpp"

namespace gemm8::detail {

void solve(const Problem& problem, const Execution& execution, KernelSet* kernels) {
  if (is_empty(problem, problem.m)) return report_empty_call(execution);
  check_operands(problem, Member(problem), problem.m, problem.batch);
  // Held to the end, since a thread pool may start other calls on this thread meanwhile.
  const std::shared_ptr<KernelSet> recent =
      kernels == nullptr ? recent_kernel_set(problem, execution.machine.isa) : nullptr;
  const Job job(problem, problem.m, execution.machine, kernels == nullptr ? *recent : *kernels);
  run_jobs({&job, 1}, job.schedule.partition.tasks, execution);
}

void solve(const Problem& problem, const gemm8_context* context) {
  with_execution(context, [&](const Execution& execution) { solve(problem, execution); });
}

void find_workspace_size(const Problem& problem, const gemm8_context* context, size_t* bytes) {
  const Machine machine = resolve_execution(context).machine;
  check_pointer(bytes, "bytes") = 0;
  if (is_empty(problem, problem.m)) return;
  const Schedule schedule = make_schedule(problem, problem.m, problem.batch.count, machine);
  *bytes = Workspace::size_to_supply(make_scratch_layout(problem, schedule).bytes *
                                     schedule.partition.tasks);
}

void visit_kernels(const Problem& problem, gemm8_isa isa, gemm8_kernel_visitor visit,
                   void* user_data) {
  if (visit == nullptr) fail(GEMM8_INVALID_ARGUMENT, "visit is NULL");
  Machine machine = resolve_execution(nullptr).machine;
  if (check_range(isa, GEMM8_ISA_AUTO, kLastIsa, "isa") != GEMM8_ISA_AUTO) {
    machine.isa = static_cast<Isa>(isa);
  }
  if (is_empty(problem, problem.m)) return;
  KernelSet kernels(problem, machine.isa, KernelSet::Mode::keys_only);
  kernels.select(problem, make_schedule(problem, problem.m, 1, machine), problem.m);
  std::vector<const KernelKey*> keys;
  for (const Kernel& kernel : kernels.kernels()) keys.insert(keys.begin(), &kernel.key);
  const NoCancellation no_cancellation;
  for (const KernelKey* key : keys) {
    if (key->isa == Isa::portable) continue;
    const jit::MachineCode code = jit::generate(*key);
    visit(user_data, jit::kernel_name(*key).c_str(), code.bytes.data(), code.instruction_bytes);
  }
}

}  // namespace gemm8::detail

using namespace gemm8::detail;

gemm8_status gemm8_get_last_call(gemm8_call_info* info) {
  return guarded([&] { write_sized(info, "info", last_call()); });
}
