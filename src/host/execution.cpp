#include "src/host/execution.hpp"

#include <algorithm>
#include <atomic>
#include <string>

#include "src/host/cpu.hpp"
#include "src/host/settings.hpp"
#include "src/host/threads.hpp"
#include "src/kernels/family.hpp"
#include "src/os/cancellation.hpp"
#include "src/os/code_pages.hpp"
#include "src/os/x86/tile_permission.hpp"
#include "src/problem/sized.hpp"

namespace gemm8::detail {
namespace {

constexpr int64_t kMaxCacheBytes = int64_t{1} << 40;

std::atomic<Isa> chosen_cap{};  // none until gemm8_set_max_isa is called

// For each cap, the best ISA under it, once a call has asked. An ISA is usable if it is the best
// under itself, so this one table answers demands too.
std::atomic<Isa> best_under[kLastIsa + 1];

Isa current_cap() {
  const Isa cap = chosen_cap.load(std::memory_order_relaxed);
  return cap != Isa{} ? cap : settings().max_isa;
}

bool may_use_tiles() {
  if constexpr (kIsX86) return once<request_tile_permission>();
  return false;
}

[[gnu::noinline]] HostFacts host_facts(Isa cap) {
  return {.cpu = cpu_features(),
          .cap = cap,
          .may_execute_code = may_execute_code,
          .may_use_tiles = may_use_tiles};
}

[[gnu::cold, gnu::noinline]] Isa choose_isa_under(Isa cap) {
  const Isa isa = find_best_isa(host_facts(cap));
  best_under[static_cast<int>(cap)].store(isa, std::memory_order_release);
  return isa;
}

Isa best_isa_under(Isa cap) {
  if (code_was_refused.load(std::memory_order_relaxed)) return Isa::portable;
  const Isa known = best_under[static_cast<int>(cap)].load(std::memory_order_acquire);
  return known != Isa{} ? known : choose_isa_under(cap);
}

Isa check_demand(gemm8_isa demand) {
  const auto isa = static_cast<Isa>(check_range(demand, 0, kLastIsa, "context->isa"));
  const Isa cap = current_cap();
  if (ranks_above(isa, cap) || best_isa_under(isa) != isa) {
    fail(GEMM8_UNSUPPORTED, "context->isa is %s, but %s", name_of(isa),
         find_obstacle(host_facts(cap), isa));
  }
  return isa;
}

int64_t check_cache_size(int64_t given, int64_t detected, const char* name) {
  return given == 0 ? detected : check_range(given, 0, kMaxCacheBytes, name);
}

const KernelFamily* find_family(const char* name) {
  if (name == nullptr) return nullptr;
  for (const KernelFamily* family : all_families()) {
    if (std::string_view(name) == family->name) return family;
  }
  std::string names;
  for (const KernelFamily* family : all_families()) names.append(" ").append(family->name);
  fail(GEMM8_INVALID_ARGUMENT, "context->family is \"%.40s\"; it must be one of%s", name,
       names.c_str());
}

gemm8_context check_context(const gemm8_context* context) {
  if (context == nullptr) return {};
  const gemm8_context given = *Sized(context, "context");
  check_range(given.num_threads, 0, GEMM8_MAX_THREADS, "context->num_threads");
  return given;  // NOLINT(clang-analyzer-core.StackAddressEscape): it is a copy
}

int threads_for(const gemm8_context& given) {
  if (given.num_threads != 0) return given.num_threads;
  if (given.workspace == nullptr || chosen_threads() != 0) return default_threads();
  return std::min(default_threads(), threads_without_openmp());  // for which it was sized
}

Execution execution_on(Machine machine, const gemm8_context& given) {
  if (machine.threads > 1 && given.parallel_for == nullptr && !can_start_threads()) {
    machine.threads = 1;
  }
  return {machine, given.parallel_for, given.user_data, given.workspace, given.workspace_size};
}

}  // namespace

Isa default_isa() { return best_isa_under(current_cap()); }

void set_isa_cap(Isa cap) { chosen_cap = cap; }

const char* obstacle_to(Isa isa) { return find_obstacle(host_facts(current_cap()), isa); }

Execution resolve_execution(const gemm8_context* context) {
  const gemm8_context given = check_context(context);
  const CacheSizes& caches = once<probe_cpu>().caches;
  return execution_on(
      {.isa = given.isa == GEMM8_ISA_AUTO ? default_isa() : check_demand(given.isa),
       .l1_bytes = check_cache_size(given.l1_bytes, caches.l1_bytes, "context->l1_bytes"),
       .l2_bytes = check_cache_size(given.l2_bytes, caches.l2_bytes, "context->l2_bytes"),
       .threads = threads_for(given),
       .follows_openmp = given.num_threads == 0 && chosen_threads() == 0,
       .family = find_family(given.family)},
      given);
}

Machine machine_for_workspace(const gemm8_context* context) {
  Machine machine = resolve_execution(context).machine;
  if (!machine.follows_openmp) return machine;
  machine.threads = threads_without_openmp();
  return execution_on(machine, check_context(context)).machine;
}

Execution resolve_execution(const gemm8_context* context, const Machine& planned) {
  const gemm8_context given = check_context(context);
  if (given.isa != GEMM8_ISA_AUTO && given.isa != static_cast<gemm8_isa>(planned.isa)) {
    fail(GEMM8_INVALID_ARGUMENT, "context->isa is %d, but the plan is for %s", given.isa,
         name_of(planned.isa));
  }
  if (given.family != nullptr && find_family(given.family) != planned.family) {
    fail(GEMM8_INVALID_ARGUMENT, "context->family is %s, but the plan was not made with that",
         given.family);
  }
  Machine machine = planned;
  if (given.num_threads != 0) machine.threads = std::min(machine.threads, given.num_threads);
  return execution_on(machine, given);
}

void parallel_for(const Execution& execution, const Tasks& tasks) {
  if (tasks.count <= 1) {
    if (tasks.count == 1) tasks.run(tasks.data, 0);
  } else if (execution.parallel_for != nullptr) {
    const NoCancellation no_cancellation;
    execution.parallel_for(execution.user_data, tasks.count, tasks.run, tasks.data);
  } else {
    run_on_default_threads(tasks, execution.machine.threads, execution.machine.follows_openmp);
  }
}

}  // namespace gemm8::detail
