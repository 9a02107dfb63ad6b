#include "tests/driver/planted_faults.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "bench/driver/library.hpp"
#include "ref/grid.hpp"
#include "ref/number.hpp"

namespace gemm8::driver {
namespace {

using Change = std::function<void(gemm8_matmul_desc, const gemm8_context&)>;

// Hands `change` a descriptor to run in its own way.
Implementation on_single_products(const char* name, bool (*applies)(const Case&),
                                  const Change& change) {
  return {name, [=](Problem& problem, const gemm8_context& context) -> Run {
            const Case& c = problem.spec;
            if (problem.products.size() != 1 || !c.batch_dims.empty() || has_k_groups(c) ||
                !applies(c)) {
              throw Unsupported("the fault has no place in this case");
            }
            return [&, change, context] { change(problem.products.front().desc, context); };
          }};
}

}  // namespace

Implementation library_then(std::function<void(Problem&)> misdeed) {
  return {"planted",
          [misdeed = std::move(misdeed)](Problem& problem, const gemm8_context& context) {
            return [&problem, misdeed, run = library().prepare(problem, context)] {
              run();
              misdeed(problem);
            };
          }};
}

// As vpmaddubsw does: two products are added in 16 bits.
Implementation saturating_dot_step() {
  const auto applies = [](const Case& c) {
    return c.a.type == GEMM8_U8 && c.b.type == GEMM8_S8 && !c.a_zero_point && !c.b_zero_point &&
           !c.a_scale;
  };
  return on_single_products("saturating", applies, [](gemm8_matmul_desc d, const auto& context) {
    const ref::Grid a = ref::Locator{}.matrix(d.a, d.k);
    const ref::Grid b = ref::Locator{}.matrix(d.b, d.n);
    std::vector<int32_t> sums(d.m * d.n);
    for (int64_t at = 0; at < d.m * d.n; ++at) {
      const auto term = [&](int64_t p) {
        return p < d.k ? a.at<int32_t>(at / d.n, p) * b.at<int32_t>(p, at % d.n) : 0;
      };
      for (int64_t p = 0; p < d.k; p += 2) {
        sums[at] += std::clamp(term(p) + term(p + 1), INT16_MIN, INT16_MAX);
      }
    }
    const gemm8_elementwise_desc rest{sizeof rest, d.m,       d.n, {sums.data(), GEMM8_S32},
                                      d.c,         d.b_scale, {},  d.epilogue};
    kLinked.check(gemm8_elementwise(&rest, &context));
  });
}

// In a tail of one column, the last bit of the last row alone.
Implementation wrong_last_column() {
  return library_then([](Problem& problem) {
    const Tensor& c = problem.outputs.back().tensor;
    if (c.elements() == 0 || c.columns < 16 || c.columns % 8 != 1) return;
    c.row(0, c.rows - 1)[(c.columns - 1) * c.col_stride * c.element_size()] ^= std::byte{1};
  });
}

Implementation write_past_c() {
  return library_then([](Problem& problem) {
    const std::span<std::byte> c = problem.outputs.back().tensor.bytes;
    *(c.data() + c.size()) = std::byte{0};
  });
}

Implementation ties_away_from_zero() {
  const auto applies = [](const Case& c) {
    const auto reads_c = [](const PostOp& op) { return op.op == GEMM8_OP_SUM || op.operand.is_c; };
    return ref::size_of(c.c.type) == 1 && std::ranges::none_of(c.post_ops, reads_c);
  };
  return on_single_products("ties", applies, [](gemm8_matmul_desc d, const auto& context) {
    std::vector<float> x(d.m * d.n);
    const gemm8_output c = std::exchange(d.c, {x.data(), GEMM8_F32});
    const ref::Grid scale = ref::Locator{}.floats(std::exchange(d.epilogue.c_scale, {}));
    const ref::Grid zero = ref::Locator{}.integers(std::exchange(d.epilogue.c_zero_point, {}));
    kLinked.check(gemm8_matmul(&d, &context));
    for (int64_t at = 0; at < d.m * d.n; ++at) {
      const auto [i, j] = std::div(at, d.n);
      x[at] = std::round(x[at] / scale.at<float>(i, j, 1)) + zero.at<float>(i, j);
    }
    const gemm8_elementwise_desc store{sizeof store, d.m, d.n, {x.data(), GEMM8_F32}, c};
    kLinked.check(gemm8_elementwise(&store, &context));
  });
}

Implementation dropped_post_op() {
  const auto applies = [](const Case& c) { return c.post_ops.size() > 1; };
  return on_single_products("dropping", applies, [](gemm8_matmul_desc d, const auto& context) {
    --d.epilogue.post_op_count;
    kLinked.check(gemm8_matmul(&d, &context));
  });
}

}  // namespace gemm8::driver
