// From a gemm8_epilogue to the steps of a program.
#include <utility>

#include "src/problem/validate.hpp"

namespace gemm8::detail {
namespace {

// "post_ops[3].operand" and the like, made ahead so that a valid call formats nothing.
constexpr auto kOperandNames = [] {
  std::array<std::array<std::array<char, 24>, 2>, GEMM8_MAX_POST_OPS> names{};
  for (int index = 0; index < GEMM8_MAX_POST_OPS; ++index) {
    for (int second = 0; second < 2; ++second) {
      char* next = std::copy_n("post_ops[", 9, names[index][second].data());
      if (index >= 10) *next++ = static_cast<char>('0' + index / 10);
      *next++ = static_cast<char>('0' + index % 10);
      std::copy_n("].operand2", 9 + second, next);
    }
  }
  return names;
}();

class ProgramBuilder {
 public:
  explicit ProgramBuilder(Problem& problem)
      : problem_(problem),
        is_float_(problem.kind == Kind::elementwise ? !is_integer(problem.operands[kA].type)
                                                    : static_cast<bool>(problem.groups)) {}

  bool is_float() const { return is_float_; }

  OperandKey named(Slot slot) const {
    const bool is_taken = problem_.operands[slot] && problem_.k_group_of(slot) == 0;
    return is_taken ? problem_.key_of(slot) : OperandKey{};
  }

  OperandKey add_operand(const View& view, const char* name) {
    if (!view) return {};
    problem_.operands.push_back({view, name});
    return problem_.key_of(problem_.operands.size() - 1);
  }

  void start_floats() {
    if (!is_float_) problem_.program.append({Op::to_float});
    is_float_ = true;
  }

  void append(Op op, OperandKey a = {}, OperandKey b = {}, OperandKey c = {}) {
    if (!is_integer(op)) start_floats();
    problem_.program.append({op, {a, b, c}});
  }

  // fma(x, a * b, c), or what is left of it without the absent ones.
  void append_affine(OperandKey a, OperandKey b, OperandKey c) {
    if (!a) std::swap(a, b);
    if (a) return append(c ? Op::multiply_add : Op::multiply, a, b, c);
    if (c) append(Op::add, c);
  }

  void append_post_op(const gemm8_post_op& post_op, int index) {
    if (post_op.op < 1 || post_op.op > kLastPostOp) {
      fail(GEMM8_INVALID_ARGUMENT, "post_ops[%d].op is %d, which is no gemm8_op", index,
           post_op.op);
    }
    const PostOpRow& row = post_op_row(post_op.op);
    OperandKey a = post_op_operand(post_op.operand, row.operands > 0, index, 0);
    OperandKey b = post_op_operand(post_op.operand2, row.operands > 1, index, 1);
    start_floats();
    if (row.op == Op::add_scaled) {
      const OperandKey beta = scalar(post_op.beta);
      return append(row.op, old_c(post_op.operand.type, index), beta, scalar(post_op.alpha));
    }
    if (row.op == Op::clip && !(post_op.alpha <= post_op.beta)) {
      fail(GEMM8_INVALID_ARGUMENT, "post_ops[%d] clips to [%g, %g]; alpha must be at most beta",
           index, post_op.alpha, post_op.beta);
    }
    const bool is_default = post_op.alpha == 0 && row.default_alpha != 0;
    if (row.parameters > 0) a = scalar(is_default ? row.default_alpha : post_op.alpha);
    if (row.parameters > 1) b = scalar(post_op.beta);
    if (row.op == Op::multiply_add) return append_affine(a, {}, b);
    if (row.operands > 0 && !a) {
      fail(GEMM8_INVALID_ARGUMENT, "post_ops[%d].operand is needed but absent", index);
    }
    append(row.op, a, b);
  }

 private:
  OperandKey scalar(const float& value) {
    const auto* data = reinterpret_cast<const std::byte*>(&value);
    return add_operand({.data = data, .type = Type::f32, .form = Form::scalar}, nullptr);
  }

  OperandKey post_op_operand(const gemm8_operand& operand, bool is_taken, int index, int which) {
    const char* name = kOperandNames[index][which].data();
    const View view = check_floats(operand, problem_.m, problem_.n, kAllForms, name);
    if (view && !is_taken) fail(GEMM8_INVALID_ARGUMENT, "%s is set, but that op takes none", name);
    return add_operand(view, name);
  }

  OperandKey old_c(gemm8_type type, int index) {
    problem_.reads_c = true;
    OperandKey key = named(kC);
    if (type == 0) return key;
    const char* name = kOperandNames[index][0].data();
    const Type stored = std::exchange(key.type, check_type(type, kAllTypes, name, ".type"));
    if (size_of(stored) != size_of(key.type)) {
      fail(GEMM8_INVALID_ARGUMENT, "%s.type is %s, which has not the size of C's %s", name,
           name_of(key.type), name_of(stored));
    }
    return key;
  }

  Problem& problem_;
  bool is_float_;
};

void add_integer_steps(const gemm8_epilogue& epilogue, Problem& problem, ProgramBuilder& builder) {
  problem.operands[kOffset] = {
      check_integers(epilogue.offset, problem.m, problem.n, kVectorForms, "offset"), "offset"};
  problem.accumulates = check_range(epilogue.accumulate, 0, 1, "accumulate") == 1;
  problem.reads_c = problem.accumulates;
  const OperandKey zero_point =
      problem.kind == Kind::elementwise ? builder.named(kAZeroPoint) : OperandKey{};
  const OperandKey offset = builder.named(kOffset);
  if (builder.is_float() && (zero_point || offset || problem.accumulates)) {
    fail(GEMM8_INVALID_ARGUMENT, "%s needs an integer input, but input.type is %s",
         zero_point ? "zero_point"
         : offset   ? "offset"
                    : "accumulate",
         name_of(problem.operands[kA].type));
  }
  if (problem.accumulates && problem.operands[kC].type != Type::s32) {
    fail(GEMM8_INVALID_ARGUMENT, "accumulate needs an s32 output, but %s.type is %s",
         problem.operands[kC].name, name_of(problem.operands[kC].type));
  }
  if (zero_point) builder.append(Op::subtract_integer, zero_point);
  if (offset) builder.append(Op::add_integer, offset);
  if (problem.accumulates) builder.append(Op::add_integer, builder.named(kC));
}

void add_output_steps(const gemm8_epilogue& epilogue, Problem& problem, ProgramBuilder& builder) {
  const View scale = check_floats(epilogue.c_scale, problem.m, problem.n, kVectorForms, "c_scale");
  const View zero_point =
      check_integers(epilogue.c_zero_point, problem.m, problem.n, kVectorForms, "c_zero_point");
  const Operand& c = problem.operands[kC];
  if ((scale || zero_point) && !is_integer(c.type)) {
    fail(GEMM8_INVALID_ARGUMENT, "%s needs an integer output, but %s.type is %s",
         scale ? "c_scale" : "c_zero_point", c.name, name_of(c.type));
  }
  if (scale) builder.append(Op::divide, builder.add_operand(scale, "c_scale"));
  if (zero_point) {
    const OperandKey key = builder.add_operand(zero_point, "c_zero_point");
    builder.append(Op::round);
    builder.append(Op::add, key);
  }
  if (c.type != Type::s32) builder.start_floats();
  // The conversion to u8 turns negative values into 0 anyway.
  Program& program = problem.program;
  if (c.type == Type::u8 && program.step_count > 0 && program.steps().back().op == Op::relu) {
    program.step_array[--program.step_count] = {};
  }
}

}  // namespace

void describe_epilogue(const gemm8_epilogue& epilogue, Problem& problem) {
  if (std::ranges::any_of(epilogue.reserved, [](int64_t word) { return word != 0; })) {
    fail(GEMM8_UNSUPPORTED, "epilogue.reserved is for a later version; it must be 0");
  }
  Operand& bias = problem.operands[kBias];
  bias = {check_floats(epilogue.bias, problem.m, problem.n, kAllForms, "bias"), "bias"};
  if (!bias && problem.packed != nullptr && problem.packed->bias != nullptr) {
    bias = {{.col_stride = sizeof(float), .type = Type::f32, .form = Form::column}};
    problem.from_packed.bias = true;
  }

  ProgramBuilder builder(problem);
  problem.program.output = builder.named(kC);
  problem.program.starts_as_float = builder.is_float();
  add_integer_steps(epilogue, problem, builder);
  builder.append_affine(builder.named(kAScale), builder.named(kBScale), builder.named(kBias));
  if (check_range(epilogue.post_op_count, 0, GEMM8_MAX_POST_OPS, "post_op_count") > 0) {
    check_pointer(epilogue.post_ops, "post_ops");
  }
  for (int i = 0; i < epilogue.post_op_count; ++i) builder.append_post_op(epilogue.post_ops[i], i);
  add_output_steps(epilogue, problem, builder);
}

}  // namespace gemm8::detail
