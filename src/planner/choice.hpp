// Which kernel family runs a shape: the cheapest that applies, or the one that the caller demands.
#pragma once

#include "src/kernels/family.hpp"

namespace gemm8::detail {

// The choice is the same for this many items (rows, or images) and for any number above.
constexpr int64_t kLastSpecialItemCount = 64;

struct Choice {
  const KernelFamily* family;
  Isa isa;  // of its kernels
};

// Fails if the machine demands a family that does not apply. None of m, n and count is 0.
Choice choose_family(const Shape& shape, const Machine& machine);

// Whether that would succeed.
bool has_family_for(const Shape& shape, const Machine& machine);

// The best of a family's ISAs that a host with `isa` can run, if there is one.
std::optional<Isa> isa_for(const KernelFamily& family, Isa isa);

// Roughly, for the whole batch with its epilogue on one thread.
double estimate_nanoseconds(const Shape& shape, const Choice& choice);

}  // namespace gemm8::detail
