#include "src/api/call.hpp"

#include "jit/x86/generate.hpp"
#include "src/base/architecture.hpp"
#include "src/host/workspace.hpp"
#include "src/planner/shape_of.hpp"

namespace gemm8::detail {

void solve(const Problem& problem, const gemm8_context* context) {
  with_execution(context, [&](const Execution& execution) {
    if (problem.is_empty(problem.m)) return report_empty_call(execution);
    const std::shared_ptr<RecipeBook> book = RecipeBook::recent(problem);
    const Recipe recipe = book->find(shape_of(problem, problem.m), execution.machine);
    run_job(Job(problem, recipe), execution);
  });
}

void find_workspace_size(const Problem& problem, const gemm8_context* context, size_t* bytes) {
  const Machine machine = machine_for_workspace(context);
  check_pointer(bytes, "bytes") = 0;
  if (problem.is_empty(problem.m)) return;
  const Recipe recipe(shape_of(problem, problem.m), machine);
  *bytes = Workspace::size_to_supply(recipe.scratch.bytes * recipe.schedule.partition.tasks);
}

void visit_kernels(const Problem& problem, gemm8_isa isa, gemm8_kernel_visitor visit,
                   void* user_data) {
  if (visit == nullptr) fail(GEMM8_INVALID_ARGUMENT, "visit is NULL");
  Machine machine = resolve_execution(nullptr).machine;
  if (check_range(isa, GEMM8_ISA_AUTO, kLastIsa, "isa") != GEMM8_ISA_AUTO) {
    machine.isa = static_cast<Isa>(isa);
  }
  if (problem.is_empty(problem.m)) return;
  if constexpr (kIsX86) {
    const Shape shape = shape_of(problem, problem.m);
    KernelSet kernels(problem, KernelSet::Mode::keys_only);
    kernels.add(shape, make_schedule(shape, machine));
    const NoCancellation no_cancellation;
    for (const KernelKey* key : kernels.keys()) {
      if (key->isa == Isa::portable) continue;
      const jit::MachineCode code = jit::generate(*key);
      visit(user_data, jit::kernel_name(*key).c_str(), code.bytes.data(), code.instruction_bytes);
    }
  }
}

}  // namespace gemm8::detail

using namespace gemm8::detail;

gemm8_status gemm8_get_last_call(gemm8_call_info* info) {
  return guarded([&] { write_sized(info, "info", last_call()); });
}

const char* gemm8_family_name(int32_t index) {
  const auto families = all_families();
  return index >= 0 && index < std::ssize(families) ? families[index]->name : nullptr;
}
