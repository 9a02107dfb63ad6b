#include "bench/driver/data/problem.hpp"

#include <algorithm>

#include "bench/common/gguf_tensor.hpp"
#include "bench/driver/case/layout.hpp"
#include "bench/driver/data/recipe.hpp"
#include "bench/driver/data/weights.hpp"
#include "ref/grid.hpp"
#include "ref/loops.hpp"
#include "ref/number.hpp"

namespace gemm8::driver {
namespace {

const int64_t* pointer_to(const std::vector<int64_t>& values) {
  return values.empty() ? nullptr : values.data();
}

template <class View>
View view_of(const Tensor& tensor, const Matrix& matrix) {
  return {tensor.bytes.data(), matrix.type, matrix.row_stride, matrix.col_stride,
          pointer_to(matrix.batch_strides)};
}

// Draws the data of one case, or of one pointer group.
class Builder {
 public:
  Builder(Problem& problem, const Case& c, Fill fill, Key key)
      : problem_(problem), c_(c), key_(key), recipe_(recipe_for(c, fill, key)) {
    problem.is_degenerate |= recipe_.is_degenerate;
    operand_dims_ = c.pointers > 0 ? std::vector{c.pointers} : c.batch_dims;
  }

  void add_elementwise() {
    gemm8_elementwise_desc& desc = problem_.elementwise;
    desc = {.size = sizeof desc, .m = c_.m, .n = c_.n};
    if (c_.in_place) {
      desc.output = output(recipe_.a.values, c_.a.type, key_ / "A");
      desc.input = view_of<gemm8_matrix>(problem_.outputs.back().tensor, c_.a);
    } else {
      desc.output = output(0);
      desc.input = view_of<gemm8_matrix>(a(0), c_.a);
    }
    desc.scale = operand("the scale", c_.a_scale, recipe_.a.scale);
    desc.zero_point = operand("the zero point", c_.a_zero_point, recipe_.a.zero_point);
    desc.epilogue = epilogue(desc.output);
  }

  void add_convolution() {
    const Convolution& g = c_.conv;
    const Quantization& how = c_.b_quantization;
    const gemm8_matmul_desc product = shared_operands(output(0));
    problem_.convolution = {
        .size = sizeof problem_.convolution,
        .batch = g.batch,
        .height = g.height,
        .width = g.width,
        .in_channels = g.in_channels,
        .out_channels = c_.n,
        .groups = g.groups,
        .kernel_height = g.kernel_height,
        .kernel_width = g.kernel_width,
        .stride_height = g.stride_height,
        .stride_width = g.stride_width,
        .dilation_height = g.dilation_height,
        .dilation_width = g.dilation_width,
        .pad_top = g.pad_top,
        .pad_left = g.pad_left,
        .pad_bottom = g.pad_bottom,
        .pad_right = g.pad_right,
        .input = view_of<gemm8_matrix>(a(0), c_.a),
        .filter = b(0).bytes.data(),
        .filter_type = c_.b.type,
        .output = product.c,
        .input_scale = product.a_scale,
        .input_zero_point = product.a_zero_point,
        .filter_scale = product.b_scale,
        .filter_zero_point = product.b_zero_point,
        .epilogue = product.epilogue,
        .depth = g.depth,
        .kernel_depth = g.kernel_depth,
        .stride_depth = g.has_depth() ? g.stride_depth : 0,
        .dilation_depth = g.has_depth() ? g.dilation_depth : 0,
        .pad_front = g.pad_front,
        .pad_back = g.pad_back,
        .padding = g.padding,
        .propagate_nan = c_.propagate_nan ? 1 : 0,
        .input_quantization = product.a_quantization,
        .filter_quantization = {how.range, how.form, how.type, how.narrow ? 1 : 0}};
  }

  void add_products() {
    const gemm8_matmul_desc first = shared_operands(output(0));
    Tensor weights;
    for (int64_t member = 0; member < std::max<int64_t>(c_.pointers, 1); ++member) {
      Product& product = problem_.products.emplace_back(Product{first, member});
      if (member > 0) move_to_member(product.desc, member);
      if (member == 0 || !c_.shared_b) weights = b(member);
      product.desc.a = view_of<gemm8_matrix>(a(member), c_.a);
      product.desc.b = view_of<gemm8_matrix>(weights, c_.b);
      describe_weights(c_, weights, key_, problem_, product);
    }
  }

 private:
  Tensor input(const char* name, Tensor tensor, const Draw& draw, Key key) {
    tensor.bytes = problem_.arena.allocate(name, tensor.span_bytes());
    if (tensor.has_padding()) tensor.fill_with_junk();
    fill(tensor, draw, key);
    problem_.arena.make_read_only(tensor.bytes);
    return tensor;
  }

  Tensor a(int64_t member) {
    return input("A", {c_.a, shape_of_a(c_), c_.batch_dims}, recipe_.a.values, key_ / "A" / member);
  }

  // Its bytes, with weights as large as the recipe's s8 ones would be.
  Tensor gguf_tensor(Key key) {
    const Fill fill = recipe_.b.values.fill;
    const double scale = (recipe_.b.scale.low + recipe_.b.scale.high) / 2;
    const bench::GgufDraw draw(*c_.b_format.gguf, fill, scale * 128 * std::sqrt(variance_of(fill)));
    const Shape shape{shape_of_b(c_).columns, static_cast<int64_t>(draw.row_bytes(c_.k))};
    Tensor tensor({GEMM8_U8, shape.columns, 1}, shape, {});
    const int64_t count = std::ssize(Tensor(c_.b, {}, c_.batch_dims).starts);
    tensor.repeat(count, shape.rows * shape.columns);
    tensor.bytes = problem_.arena.allocate("B", tensor.span_bytes());
    ref::parallel_ranges(count * shape.rows, 256, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        draw.draw_row(tensor.bytes.subspan(row * shape.columns, shape.columns), key / c_.k / row);
      }
    });
    problem_.arena.make_read_only(tensor.bytes);
    return tensor;
  }

  Tensor b(int64_t member) {
    if (c_.b_format.gguf != nullptr) return gguf_tensor(key_ / "B" / member);
    return input("B", {c_.b, shape_of_b(c_), c_.batch_dims}, recipe_.b.values, key_ / "B" / member);
  }

  gemm8_output output(const std::optional<Draw>& content, gemm8_type content_type, Key key) {
    Output& output = problem_.outputs.emplace_back();
    Tensor& tensor = output.tensor = {c_.c, {c_.m, c_.n}, c_.batch_dims};
    if (std::ranges::count(c_.batch_dims, 0) > 0) tensor.starts.clear();
    tensor.bytes = problem_.arena.allocate("C", tensor.span_bytes());
    tensor.fill_with_junk();
    if (content) {
      Tensor as_read = tensor;
      as_read.type = content_type;
      fill(as_read, *content, key);
      output.before.assign(tensor.bytes.begin(), tensor.bytes.end());
    }
    return view_of<gemm8_output>(tensor, c_.c);
  }

  gemm8_output output(int64_t member) {
    return output(recipe_.old_c, recipe_.old_c_type, key_ / "C" / member);
  }

  // `columns` is not n for what is packed before a shortlist is taken.
  gemm8_operand operand(const char* name, const Operand& spec, const Draw& draw,
                        std::optional<int64_t> columns = {}, uint64_t index = 0) {
    if (!spec) return {.type = spec.type};
    const Shape shape =
        spec.groups.size > 0 ? layout::shape_of(spec, c_) : Shape{c_.m, columns.value_or(c_.n)};
    const Tensor tensor = tensor_of(spec, shape, operand_dims_);
    return {input(name, tensor, draw, key_ / name / index).bytes.data(),
            spec.type,
            spec.form,
            spec.row_stride,
            spec.col_stride,
            pointer_to(spec.batch_strides),
            spec.groups.axis == KAxis::columns ? spec.groups.size : 0};
  }

  gemm8_epilogue epilogue(const gemm8_output& c) {
    std::vector<gemm8_post_op>& ops = problem_.post_ops.emplace_back();
    const auto post_operand = [&](const Operand& spec, const Draw& draw, uint64_t index) {
      if (!spec.is_c) return operand("a post-op's operand", spec, draw, {}, index);
      return gemm8_operand{c.data,       spec.type,    GEMM8_MATRIX,
                           c.row_stride, c.col_stride, c.batch_strides};
    };
    for (size_t i = 0; i < c_.post_ops.size(); ++i) {
      const PostOp& op = c_.post_ops[i];
      ops.push_back({op.op, op.alpha, op.beta,
                     post_operand(op.operand, recipe_.post_ops[i].operand, 2 * i),
                     post_operand(op.operand2, recipe_.post_ops[i].operand2, 2 * i + 1)});
    }
    const bool is_shortlisted = c_.shortlist_from > 0 && c_.bias.form == GEMM8_PER_COLUMN;
    return {.offset = operand("the offset", c_.offset, recipe_.offset),
            .accumulate = c_.accumulate ? 1 : 0,
            .bias = operand("the bias", c_.bias, recipe_.bias,
                            is_shortlisted ? c_.shortlist_from : c_.n),
            .post_ops = ops.data(),
            .post_op_count = static_cast<int32_t>(ops.size()),
            .c_scale = operand("C's scale", c_.c_scale, recipe_.c_scale),
            .c_zero_point = operand("C's zero point", c_.c_zero_point, recipe_.c_zero_point)};
  }

  // All but A and B.
  gemm8_matmul_desc shared_operands(const gemm8_output& c) {
    const Quantization how = c_.a_quantization == kBySpan ? Quantization{} : c_.a_quantization;
    const int64_t columns = shape_of_b(c_).columns;
    return {
        .size = sizeof(gemm8_matmul_desc),
        .m = c_.m,
        .n = c_.n,
        .k = c_.k,
        .c = c,
        .a_quantization = {how.range, how.form, how.type, how.narrow ? 1 : 0},
        .a_scale = operand("A's scale", c_.a_scale, recipe_.a.scale),
        .a_zero_point = operand("A's zero point", c_.a_zero_point, recipe_.a.zero_point,
                                shape_of_a(c_).columns),
        .b_scale = operand("B's scale", c_.b_scale, recipe_.b.scale, columns),
        .b_zero_point = operand("B's zero point", c_.b_zero_point, recipe_.b.zero_point, columns),
        .epilogue = epilogue(c),
        .batch_rank = static_cast<int32_t>(c_.batch_dims.size()),
        .batch_dims = pointer_to(c_.batch_dims),
        .propagate_nan = c_.propagate_nan ? 1 : 0};
  }

  void move_to_member(gemm8_matmul_desc& desc, int64_t member) {
    const auto move = [&](gemm8_operand& operand) {
      if (operand.data == nullptr || operand.batch_strides == nullptr) return;
      operand.data = static_cast<const std::byte*>(operand.data) +
                     member * operand.batch_strides[0] * ref::size_of(operand.type);
    };
    gemm8_epilogue& e = desc.epilogue;
    for (gemm8_operand* operand :
         {&desc.a_scale, &desc.a_zero_point, &desc.b_scale, &desc.b_zero_point, &e.offset, &e.bias,
          &e.c_scale, &e.c_zero_point}) {
      move(*operand);
    }
    auto& ops = problem_.post_ops.emplace_back(e.post_ops, e.post_ops + e.post_op_count);
    for (gemm8_post_op& op : ops) {
      move(op.operand);
      move(op.operand2);
    }
    e.post_ops = ops.data();
    desc.c = output(member);
  }

  Problem& problem_;
  const Case& c_;
  Key key_;
  Recipe recipe_;
  std::vector<int64_t> operand_dims_;
};

}  // namespace

Problem::Problem(Case c, const DataOptions& options)
    : spec(std::move(c)), arena(options.guard, spec.unaligned) {
  for (Case& group : groups_of(spec)) {
    if (spec.pointers > 0 && group.pointers == 0) continue;
    const Key key = Key(options.seed) / groups.size();
    Builder builder(*this, groups.emplace_back(std::move(group)), options.fill, key);
    if (spec.kind == Kind::gemm) builder.add_products();
    if (spec.kind == Kind::eltwise) builder.add_elementwise();
    if (spec.kind == Kind::conv) builder.add_convolution();
  }
}

double bytes_needed(const Case& c) {
  constexpr double kBytesOfLine = 128;
  constexpr double kPagesOfMember = 4 * 4096;
  double total = 0;
  for (const Case& g : groups_of(c)) {
    // B may be packed or quantized, and C is copied twice to check its padding.
    const double operands = layout::span_bytes(g.a, shape_of_a(g), g.batch_dims) +
                            3 * layout::span_bytes(g.b, shape_of_b(g), g.batch_dims) +
                            3 * layout::span_bytes(g.c, {g.m, g.n}, g.batch_dims);
    const auto m = static_cast<double>(g.m);
    const auto n = static_cast<double>(g.n);
    const auto k = static_cast<double>(g.k);
    const double oracle = g.kind == Kind::eltwise ? 0 : 8 * m * n + 6 * m * k + 2 * k * n;
    // Packing and the oracle pad K, and keep sums and scales, for every row and column.
    const double per_line = kBytesOfLine * (m + n + k / 8);
    total += (operands + per_line + kPagesOfMember) *
                 static_cast<double>(std::max<int64_t>(g.pointers, 1)) +
             oracle;
    layout::for_each_operand(g, [&](const Operand& operand) {
      if (!operand || operand.is_c) return;
      total += layout::span_bytes(layout::matrix_of(operand), layout::shape_of(operand, g),
                                  layout::operand_batch_dims(g));
    });
  }
  return total;
}

int32_t scalar_of(const gemm8_operand& operand) {
  return ref::Locator{}.integers(operand).at<int32_t>(0, 0);
}

}  // namespace gemm8::driver
