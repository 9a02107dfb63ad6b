// Checks that turn the C structures into Views. Each failure names the argument and its limit.
#pragma once

#include <initializer_list>

#include "src/base/error.hpp"
#include "src/base/view.hpp"
#include "src/quantize/quantization.hpp"

namespace gemm8::detail {

// A set of types or of forms.
template <class Enum>
class OneOf {
 public:
  constexpr OneOf(std::initializer_list<Enum> members) {
    for (const Enum member : members) bits_ |= 1U << static_cast<int>(member);
  }
  constexpr bool has(int32_t value) const { return value > 0 && value < 8 && (bits_ >> value) & 1; }

 private:
  unsigned bits_ = 0;
};

constexpr OneOf<Type> kByteTypes{Type::u8, Type::s8};
constexpr OneOf<Type> kIntegerTypes{Type::u8, Type::s8, Type::s32};
constexpr OneOf<Type> kFloatTypes{Type::f32, Type::bf16, Type::f16};
constexpr OneOf<Type> kByteOrFloatTypes{Type::u8, Type::s8, Type::f32, Type::bf16, Type::f16};
constexpr OneOf<Type> kAllTypes{Type::u8, Type::s8, Type::s32, Type::f32, Type::bf16, Type::f16};

constexpr OneOf<Form> kScalarForm{Form::scalar};
constexpr OneOf<Form> kRowForms{Form::scalar, Form::row};
constexpr OneOf<Form> kColumnForms{Form::scalar, Form::column};
constexpr OneOf<Form> kVectorForms{Form::scalar, Form::row, Form::column};
constexpr OneOf<Form> kAllForms{Form::scalar, Form::row, Form::column, Form::matrix};

template <class T>
T& check_pointer(T* pointer, const char* name) {
  if (pointer == nullptr) fail(GEMM8_INVALID_ARGUMENT, "%s is NULL", name);
  return *pointer;
}

inline int64_t check_range(int64_t value, int64_t least, int64_t most, const char* name) {
  if (value < least || value > most) {
    fail(GEMM8_INVALID_ARGUMENT, "%s is %ld; it must be from %ld to %ld", name, value, least, most);
  }
  return value;
}

inline int64_t check_dimension(int64_t value, const char* name) {
  return check_range(value, 0, GEMM8_MAX_DIMENSION, name);
}

// `name` and `field` are joined in the message.
Type check_type(gemm8_type type, OneOf<Type> allowed, const char* name, const char* field = "");
Form check_form(gemm8_form form, OneOf<Form> allowed, const char* name, const char* field = "");

// Given as the rows of a matrix or an operand, this leaves its row stride unchecked.
constexpr int64_t kAnyRows = INT64_MAX;
// The most rows that the checks would then have let it have.
int64_t most_rows_of(const View& matrix, int64_t columns);

// Type and strides. The pointer is left to check_data, since size queries and plans need none.
View check_matrix(const gemm8_matrix& matrix, int64_t rows, int64_t columns, OneOf<Type> types,
                  const char* name);
View check_matrix(const gemm8_output& matrix, int64_t rows, int64_t columns, OneOf<Type> types,
                  const char* name);

// Fails if a view that has elements has no pointer.
inline void check_data(const View& view, int64_t rows, int64_t columns, const char* name) {
  if (view && view.data == nullptr && rows > 0 && columns > 0) {
    fail(GEMM8_INVALID_ARGUMENT, "%s.data is NULL", name);
  }
}

// Everything about an optional operand of a rows x columns result. Gives an empty View if absent.
View check_integers(const gemm8_operand& operand, int64_t rows, int64_t columns, OneOf<Form> forms,
                    const char* name);
View check_floats(const gemm8_operand& operand, int64_t rows, int64_t columns, OneOf<Form> forms,
                  const char* name);

// The size of groups along K: 0, a multiple of `step`, or at least k. One that covers K and is no
// multiple of 16 comes back rounded up to a multiple of 32, so that its spans are not tiny.
int64_t check_group(int64_t k_group, int64_t k, int step, const char* name);

// For an operand of `source` type with the given scale and zero point. Where that is a byte type
// already, `quantization` must be all zero, and the result just names the type.
Quantization check_quantization(const gemm8_quantization& quantization, Type source,
                                const View& scale, const View& zero_point, OneOf<Form> forms,
                                const char* name);

}  // namespace gemm8::detail
