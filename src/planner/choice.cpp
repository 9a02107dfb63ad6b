#include "src/planner/choice.hpp"

#include <limits>

#include "src/kernels/tuning.hpp"

namespace gemm8::detail {

std::optional<Isa> isa_for(const KernelFamily& family, Isa isa) {
  for (; !family.isas.has(isa); isa = row_of(isa).base) {
    if (isa == Isa::portable) return std::nullopt;
  }
  return isa;
}

namespace {

Choice find_cheapest(const Shape& whole, const Machine& machine) {
  Shape shape = whole;
  shape.m = std::min(shape.m, kLastSpecialItemCount * shape.rows_per_item);
  // Generated products always take a step of K.
  const Isa best_isa =
      shape.kind != Kind::elementwise && shape.k == 0 ? Isa::portable : machine.isa;

  Choice best{};
  double least = std::numeric_limits<double>::infinity();
  for (const KernelFamily* family :
       machine.family != nullptr ? std::span(&machine.family, 1) : all_families()) {
    if (family->kind != shape.kind || family->takes_groups != static_cast<bool>(shape.groups))
      continue;
    const std::optional<Isa> isa = isa_for(*family, best_isa);
    if (!isa || (family->applies != nullptr && !family->applies(shape, *isa))) continue;
    if (const double cost = family->nanoseconds(shape, *isa); cost < least) {
      least = cost;
      best = {family, *isa};
    }
  }
  return best;
}

}  // namespace

bool has_family_for(const Shape& shape, const Machine& machine) {
  return machine.family == nullptr || find_cheapest(shape, machine).family != nullptr;
}

Choice choose_family(const Shape& shape, const Machine& machine) {
  const Choice best = find_cheapest(shape, machine);
  if (best.family == nullptr) {
    assert(machine.family != nullptr);
    fail(GEMM8_UNSUPPORTED, "context->family is %s, which cannot run %s %s", machine.family->name,
         isa_for(*machine.family, machine.isa) ? "this call on" : "on", name_of(machine.isa));
  }
  return best;
}

double estimate_nanoseconds(const Shape& shape, const Choice& choice) {
  const double results = static_cast<double>(shape.m) * static_cast<double>(shape.n);
  const double epilogue =
      results * (1 / tuning::kResultsStored + shape.step_count / tuning::kEpilogueSteps);
  return static_cast<double>(shape.count) *
         (choice.family->nanoseconds(shape, choice.isa) + epilogue);
}

}  // namespace gemm8::detail
