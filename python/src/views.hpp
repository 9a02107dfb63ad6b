// Turns arrays into gemm8's views. The library cannot see an array's shape, so it is checked here.
#pragma once

#include <nanobind/ndarray.h>

#include <array>
#include <forward_list>
#include <optional>
#include <string>
#include <vector>

#include "gemm8/gemm8.hpp"

namespace gemm8::python {

using Input = nanobind::ndarray<nanobind::ro, nanobind::device::cpu>;
using Output = nanobind::ndarray<nanobind::device::cpu>;
using OptionalInput = std::optional<Input>;
using Shape = std::vector<int64_t>;

template <class Array>
Shape shape_of(const Array& array) {
  return {array.shape_ptr(), array.shape_ptr() + array.ndim()};
}

inline std::string text_of(const Shape& shape) {
  std::string text;
  for (const int64_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

inline gemm8_type type_of(nanobind::dlpack::dtype dtype, const std::string& name) {
  constexpr auto kFloat = static_cast<uint8_t>(nanobind::dlpack::dtype_code::Float);
  if (dtype == nanobind::dtype<uint8_t>()) return GEMM8_U8;
  if (dtype == nanobind::dtype<int8_t>()) return GEMM8_S8;
  if (dtype == nanobind::dtype<int32_t>()) return GEMM8_S32;
  if (dtype == nanobind::dtype<float>()) return GEMM8_F32;
  if (dtype == nanobind::dtype<uint16_t>()) return GEMM8_BF16;  // NumPy has no bfloat16
  if (dtype == nanobind::dlpack::dtype{kFloat, 16, 1}) return GEMM8_F16;
  throw nanobind::type_error((name + " has an element type that gemm8 lacks").c_str());
}

// The views of one call, whose result has a given shape. It must outlive them.
class Views {
 public:
  explicit Views(Shape shape) : shape_(std::move(shape)) {
    if (shape_.size() < 2 || batch_rank() > GEMM8_MAX_BATCH_RANK) {
      throw std::invalid_argument("the result has shape " + text_of(shape_) + "; it needs 2 to " +
                                  std::to_string(GEMM8_MAX_BATCH_RANK + 2) + " dimensions");
    }
  }

  int32_t batch_rank() const { return static_cast<int32_t>(shape_.size()) - 2; }
  const int64_t* batch_dims() const { return shape_.data(); }
  int64_t rows() const { return shape_[batch_rank()]; }
  int64_t columns() const { return shape_.back(); }

  template <class Array>
  gemm8_matrix matrix(const Array& array, int64_t m, int64_t n, const char* name) {
    const Shape shape = with_matrix(m, n);
    const int64_t* strides = broadcast(array, shape, name);
    gemm8_matrix view{array.data(), type_of(array.dtype(), name), 0, 0, nullptr};
    if (array.size() == 0) return view;
    view.row_stride = strides[batch_rank()];
    view.col_stride = strides[batch_rank() + 1];
    view.batch_strides = strides;
    // To the library a stride of 0 means "dense", so it would read beyond the array.
    if ((m > 1 && view.row_stride == 0) || (n > 1 && view.col_stride == 0))
      refuse(array, shape, name);
    return view;
  }

  gemm8_output output(const Output& array) {
    const gemm8_matrix view = matrix(array, rows(), columns(), "out");
    return {array.data(), view.type, view.row_stride, view.col_stride, view.batch_strides};
  }

  // Its form follows from the dimensions along which it varies.
  gemm8_operand operand(const OptionalInput& array, const std::string& name) {
    if (!array) return {};
    const int64_t* strides = broadcast(*array, shape_, name);
    if (array->size() == 0) return stand_in_for_empty(*array, name);
    const int64_t row_stride = strides[batch_rank()];
    const int64_t col_stride = strides[batch_rank() + 1];
    gemm8_operand view{array->data(), type_of(array->dtype(), name), GEMM8_SCALAR, 0, 0, strides};
    if (row_stride != 0 && col_stride != 0) {
      view.form = GEMM8_MATRIX;
      view.row_stride = row_stride;
      view.col_stride = col_stride;
    } else if (row_stride + col_stride == 1) {
      view.form = row_stride == 1 ? GEMM8_PER_ROW : GEMM8_PER_COLUMN;
    } else if (row_stride + col_stride != 0) {
      throw std::invalid_argument(name + " must be contiguous");
    }
    return view;
  }

  // Several packed matrices go along the last batch dimension.
  const int64_t* packed_strides(int64_t count) {
    if (count == 1) return nullptr;
    if (batch_rank() == 0 || shape_[batch_rank() - 1] != count) {
      throw std::invalid_argument("b holds " + std::to_string(count) +
                                  " matrices, but the result has shape " + text_of(shape_));
    }
    Strides& strides = strides_.emplace_front();
    strides[batch_rank() - 1] = 1;
    return strides.data();
  }

 private:
  using Strides = std::array<int64_t, GEMM8_MAX_BATCH_RANK + 2>;

  // The strides of an empty array say nothing of its form, and the result is empty too.
  static gemm8_operand stand_in_for_empty(const Input& array, const std::string& name) {
    static constexpr int32_t kUnused = 0;
    return {&kUnused, type_of(array.dtype(), name), GEMM8_SCALAR};
  }

  Shape with_matrix(int64_t m, int64_t n) const {
    Shape shape = shape_;
    shape[batch_rank()] = m;
    shape.back() = n;
    return shape;
  }

  template <class Array>
  [[noreturn]] static void refuse(const Array& array, const Shape& shape, const std::string& name) {
    throw std::invalid_argument(name + " has shape " + text_of(shape_of(array)) +
                                ", which does not fit " + text_of(shape));
  }

  // The strides of the array when it is stretched to `shape` by NumPy's rules.
  template <class Array>
  const int64_t* broadcast(const Array& array, const Shape& shape, const std::string& name) {
    if (array.ndim() > shape.size()) refuse(array, shape, name);
    Strides& strides = strides_.emplace_front();
    for (size_t from = 0, to = shape.size() - array.ndim(); to < shape.size(); ++from, ++to) {
      const auto extent = static_cast<int64_t>(array.shape(from));
      if (extent != 1 && extent != shape[to]) refuse(array, shape, name);
      strides[to] = extent == 1 ? 0 : array.stride(from);
    }
    return strides.data();
  }

  Shape shape_;
  std::forward_list<Strides> strides_;
};

}  // namespace gemm8::python
