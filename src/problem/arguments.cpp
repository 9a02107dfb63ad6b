#include "src/problem/arguments.hpp"

#include <algorithm>
#include <string>

namespace gemm8::detail {
namespace {

// Far beyond any address space, and small enough that sums of such offsets cannot overflow.
constexpr int64_t kMaxSpanBytes = int64_t{1} << 56;

template <class Enum>
[[noreturn]] void fail_not_one_of(int32_t value, int32_t last, OneOf<Enum> allowed,
                                  const char* name, const char* field) {
  std::string choices;
  for (int32_t member = 1; member <= last; ++member) {
    if (!allowed.has(member)) continue;
    choices += choices.empty() ? "" : ", ";
    choices += name_of(static_cast<Enum>(member));
  }
  const std::string given =
      value >= 1 && value <= last ? name_of(static_cast<Enum>(value)) : std::to_string(value);
  fail(GEMM8_INVALID_ARGUMENT, "%s%s is %s; it must be one of: %s", name, field, given.c_str(),
       choices.c_str());
}

// The distance from the first to the last of `count` elements.
int64_t check_span(int64_t stride, int64_t count, const char* name, const char* field) {
  int64_t span = 0;
  if (stride < 0) {
    fail(GEMM8_INVALID_ARGUMENT, "%s.%s is %ld; it must not be negative", name, field, stride);
  }
  if (__builtin_mul_overflow(stride, count - 1, &span) || span > kMaxSpanBytes / 4) {
    fail(GEMM8_INVALID_ARGUMENT, "%s.%s is %ld; %ld such steps overflow the address space", name,
         field, stride, count - 1);
  }
  return span;
}

void set_strides(View& view, int64_t row_stride, int64_t col_stride, int64_t rows, int64_t columns,
                 const char* name) {
  const bool is_empty = rows == 0 || columns == 0;
  if (is_empty || columns == 1 || col_stride == 0) col_stride = 1;
  const int64_t row_span = is_empty ? 0 : check_span(col_stride, columns, name, "col_stride");
  if (is_empty || rows == 1 || row_stride == 0) row_stride = columns * col_stride;
  if (rows == kAnyRows) {
    // A single row may have any stride, and 0 marks one that suits no more.
    if (row_stride < 0 || row_stride > kMaxSpanBytes / 4) row_stride = 0;
    view.row_stride = row_stride * size_of(view.type);
    view.col_stride = col_stride * size_of(view.type);
    return;
  }
  const int64_t column_span = is_empty ? 0 : check_span(row_stride, rows, name, "row_stride");
  if (!is_empty && row_stride <= row_span && col_stride <= column_span) {
    const bool by_rows = row_stride >= col_stride;
    fail(GEMM8_INVALID_ARGUMENT, "%s.%s is %ld; for %ld x %ld it must be at least %ld", name,
         by_rows ? "row_stride" : "col_stride", by_rows ? row_stride : col_stride, rows, columns,
         (by_rows ? row_span : column_span) + 1);
  }
  view.row_stride = row_stride * size_of(view.type);
  view.col_stride = col_stride * size_of(view.type);
}

View check_operand(const gemm8_operand& operand, int64_t rows, int64_t columns, OneOf<Form> forms,
                   OneOf<Type> types, Type default_type, const char* name) {
  View view;
  if (operand.data == nullptr && operand.form == 0) return view;
  view.data = static_cast<const std::byte*>(operand.data);
  view.batch_strides = operand.batch_strides;
  view.form = check_form(operand.form, forms, name, ".form");
  view.type = operand.type == 0 ? default_type : check_type(operand.type, types, name, ".type");
  if (operand.k_group != 0) {
    fail(GEMM8_UNSUPPORTED,
         "%s.k_group is %ld; only a product's a_scale and a_zero_point can vary along K", name,
         operand.k_group);
  }
  if (view.form == Form::row) view.row_stride = size_of(view.type);
  if (view.form == Form::column) view.col_stride = size_of(view.type);
  if (view.form == Form::matrix) {
    set_strides(view, operand.row_stride, operand.col_stride, rows, columns, name);
  }
  const bool has_rows = view.form == Form::row || view.form == Form::matrix;
  const bool has_columns = view.form == Form::column || view.form == Form::matrix;
  check_data(view, has_rows ? rows : 1, has_columns ? columns : 1, name);
  return view;
}

}  // namespace

Type check_type(gemm8_type type, OneOf<Type> allowed, const char* name, const char* field) {
  if (!allowed.has(type)) fail_not_one_of(type, GEMM8_F16, allowed, name, field);
  return static_cast<Type>(type);
}

Form check_form(gemm8_form form, OneOf<Form> allowed, const char* name, const char* field) {
  if (!allowed.has(form)) fail_not_one_of(form, GEMM8_MATRIX, allowed, name, field);
  return static_cast<Form>(form);
}

int64_t most_rows_of(const View& matrix, int64_t columns) {
  if (columns == 0) return GEMM8_MAX_DIMENSION;
  if (matrix.row_stride == 0) return 1;
  const bool is_by_rows = matrix.row_stride > (columns - 1) * matrix.col_stride;
  const int64_t longest_span = kMaxSpanBytes / 4 * size_of(matrix.type);
  const int64_t span = is_by_rows ? longest_span : std::min(longest_span, matrix.col_stride - 1);
  return std::min<int64_t>(span / matrix.row_stride + 1, GEMM8_MAX_DIMENSION);
}

View check_matrix(const gemm8_matrix& matrix, int64_t rows, int64_t columns, OneOf<Type> types,
                  const char* name) {
  View view{.data = static_cast<const std::byte*>(matrix.data),
            .batch_strides = matrix.batch_strides,
            .type = check_type(matrix.type, types, name, ".type"),
            .form = Form::matrix};
  set_strides(view, matrix.row_stride, matrix.col_stride, rows, columns, name);
  return view;
}

View check_matrix(const gemm8_output& matrix, int64_t rows, int64_t columns, OneOf<Type> types,
                  const char* name) {
  const gemm8_matrix same{matrix.data, matrix.type, matrix.row_stride, matrix.col_stride,
                          matrix.batch_strides};
  return check_matrix(same, rows, columns, types, name);
}

View check_integers(const gemm8_operand& operand, int64_t rows, int64_t columns, OneOf<Form> forms,
                    const char* name) {
  return check_operand(operand, rows, columns, forms, kIntegerTypes, Type::s32, name);
}

View check_floats(const gemm8_operand& operand, int64_t rows, int64_t columns, OneOf<Form> forms,
                  const char* name) {
  return check_operand(operand, rows, columns, forms, kAllTypes, Type::f32, name);
}

int64_t check_group(int64_t k_group, int64_t k, int step, const char* name) {
  if (check_dimension(k_group, name) >= k && k_group % 16 != 0) return round_up(k_group, 32);
  if (k_group % step != 0) {
    fail(GEMM8_INVALID_ARGUMENT, "%s is %ld; it must be a multiple of %d, or at least k", name,
         k_group, step);
  }
  return k_group;
}

Quantization check_quantization(const gemm8_quantization& quantization, Type source,
                                const View& scale, const View& zero_point, OneOf<Form> forms,
                                const char* name) {
  const auto [range, form, type, narrow] = quantization;
  if (is_byte(source)) {
    if ((range | form | type | narrow) != 0) {
      fail(GEMM8_INVALID_ARGUMENT, "%s is set, but the matrix is %s already", name,
           name_of(source));
    }
    return {.type = source};
  }
  if (range < GEMM8_RANGE_GIVEN || range > GEMM8_RANGE_ASYMMETRIC) {
    fail(GEMM8_INVALID_ARGUMENT, "%s.range is %d, which is no gemm8_range", name, range);
  }
  if (narrow != 0 && narrow != 1) {
    fail(GEMM8_INVALID_ARGUMENT, "%s.narrow is %d; it must be 0 or 1", name, narrow);
  }
  Quantization result{.range = range, .narrow = narrow == 1};
  if (range == GEMM8_RANGE_GIVEN) {
    if (!scale) {
      fail(GEMM8_INVALID_ARGUMENT, "a float matrix needs a scale, or a %s.range to find one", name);
    }
    if (form != 0) fail(GEMM8_INVALID_ARGUMENT, "%s.form is set, but the scale is given", name);
    result.type = type == 0 ? Type::s8 : check_type(type, kByteTypes, name, ".type");
    return result;
  }
  if (scale || zero_point) {
    fail(GEMM8_INVALID_ARGUMENT, "%s.range finds the scale and zero point; give neither", name);
  }
  result.form = form == 0 ? Form::scalar : check_form(form, forms, name, ".form");
  result.type = range == GEMM8_RANGE_ASYMMETRIC ? Type::u8 : Type::s8;
  if (type != 0) check_type(type, {result.type}, name, ".type");
  return result;
}

}  // namespace gemm8::detail
