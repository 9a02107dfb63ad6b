// The definition of every step of a program, for the generated and the portable kernels alike.
// src/epilogue/activations.hpp explains `Math`.
#pragma once

#include "src/epilogue/activations.hpp"
#include "src/epilogue/program.hpp"

namespace gemm8::detail {

// Replaces x. The operands are only read, so that their registers can serve several vectors.
template <class Math, class Value = typename Math::Value>
void apply_step(Math& m, const Step& step, Value x, const std::array<Value, 3>& operands,
                const std::array<Value, kMostTemporaries>& temporaries) {
  const Value a = operands[0], b = operands[1], c = operands[2];
  const Value t = temporaries[0], u = temporaries[1];
  Activations<Math> activation(m, x, t, u, temporaries[2]);

  const auto product = [&] {
    if (!step.operands[1]) return a;
    m.mul(t, a, b);
    return t;
  };
  const auto hardsigmoid = [&](Value result) {
    m.copy(t, x);
    m.fma(t, a, b);
    m.set(u, 0.0F);
    m.max(t, u, t);
    m.set(u, 1.0F);
    m.min(result, u, t);
  };

  switch (step.op) {
    case Op::add_integer:
      return m.add_integer(x, x, a);
    case Op::subtract_integer:
      return m.sub_integer(x, x, a);
    case Op::subtract_product:
      m.mul_integer(t, a, b);
      return m.sub_integer(x, x, t);
    case Op::to_float:
      return m.to_float(x);
    case Op::multiply_add:
      return m.fma(x, product(), c);
    case Op::add:
      return m.add(x, x, product());
    case Op::subtract:
      return m.sub(x, x, product());
    case Op::multiply:
      return m.mul(x, x, product());
    case Op::divide:
      return m.div(x, x, product());
    case Op::minimum:
      return m.min(x, product(), x);
    case Op::maximum:
      return m.max(x, product(), x);
    case Op::add_scaled:
      m.sub(t, a, b);
      return m.add_product(x, t, c);
    case Op::relu:
      m.set(t, 0.0F);
      return m.max(x, t, x);
    case Op::prelu:
      m.mul(t, x, a);
      return m.select_greater(x, x, 0.0F, x, t, u);
    case Op::clip:
      m.max(x, a, x);
      return m.min(x, b, x);
    case Op::hardsigmoid:
      return hardsigmoid(x);
    case Op::hardswish:
      hardsigmoid(t);
      return m.mul(x, x, t);
    case Op::absolute:
      return m.abs(x, x);
    case Op::square:
      return m.mul(x, x, x);
    case Op::square_root:
      return m.sqrt(x, x);
    case Op::round:
      return m.round(x, x);
    case Op::nan_to_zero:
      m.set(t, 0.0F);
      return m.select_ordered(x, x, x, t, u);
    case Op::gelu_tanh:
      return activation.gelu_tanh();
    case Op::gelu_erf:
      return activation.gelu_erf();
    case Op::tanh:
      return activation.tanh();
    case Op::sigmoid:
      return activation.sigmoid();
    case Op::swish:
      return activation.swish(a);
    case Op::elu:
      return activation.elu(a);
    case Op::exp:
      return activation.exp();
    case Op::softplus:
      return activation.softplus(a);
    case Op::mish:
      return activation.mish();
  }
}

// The one NaN that is ever stored; bf16 and f16 get its leading bits.
constexpr uint32_t kStoredNan = 0x7FC00000;

}  // namespace gemm8::detail
