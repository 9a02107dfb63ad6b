// What follows from the fields of a Case.
#include "bench/driver/case/case.hpp"

namespace gemm8::driver {

Shape shape_of_a(const Case& c) {
  if (c.kind == Kind::conv) {
    return {c.conv.batch * c.conv.height * c.conv.width, c.conv.in_channels};
  }
  return {c.m, c.kind == Kind::eltwise ? c.n : c.k};
}

Shape shape_of_b(const Case& c) {
  if (c.kind == Kind::eltwise) return {};
  return {c.k, c.shortlist_from > 0 ? c.shortlist_from : c.n};
}

std::vector<Case> groups_of(const Case& c) { return {c}; }

double multiply_adds(const Case& c) {
  const auto product = [](int64_t count, int64_t m, int64_t n, int64_t k) {
    return static_cast<double>(count) * static_cast<double>(m) * static_cast<double>(n) *
           static_cast<double>(k);
  };
  double total =
      product(c.pointers > 0 ? c.pointers : 1, c.m, c.n, c.kind == Kind::eltwise ? 1 : c.k);
  for (const int64_t size : c.batch_dims) total *= static_cast<double>(size);
  for (const Group& group : c.more_groups) total += product(group.count, group.m, group.n, group.k);
  return total;
}

const char* name_of(Kind kind) {
  if (kind == Kind::gemm) return "gemm";
  return kind == Kind::eltwise ? "eltwise" : "conv";
}

}  // namespace gemm8::driver
