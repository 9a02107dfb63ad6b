// Tensors, and the two ways in which they are rearranged: transposition and broadcasting.
#pragma once

#include <cstdint>
#include <gemm8/gemm8.hpp>
#include <memory>
#include <string>
#include <vector>

namespace gemm8::ort {

using Shape = std::vector<int64_t>;

int64_t element_count(const Shape& shape);
int64_t element_size(gemm8_type type);
std::string to_string(const Shape& shape);
// By NumPy's rule. Throws if the shapes do not fit.
Shape broadcast(Shape first, const Shape& second);

inline bool is_byte(gemm8_type type) { return type == GEMM8_U8 || type == GEMM8_S8; }
inline bool is_float(gemm8_type type) { return type == GEMM8_F32 || type == GEMM8_F16; }

enum class Layout {
  kPlain,        // row-major, as the host holds every tensor
  kChannelsLast  // axis 1 lies innermost, as gemm8's convolutions need
};

struct Tensor {
  gemm8_type type = 0;
  Shape shape;  // in ONNX's order, whatever the layout
  const void* data = nullptr;
  Layout layout = Layout::kPlain;
  std::shared_ptr<void> owner;  // empty where the host owns the data

  int64_t size() const { return element_count(shape); }
  int64_t bytes() const { return size() * element_size(type); }
  // For a tensor that was just allocated.
  void* writable() const { return const_cast<void*>(data); }
};

// A plain tensor that owns a copy of `data`.
Tensor copy_of(gemm8_type type, const Shape& shape, const void* data);

// For work outside a run, where the host lends no threads. gemm8 must not start any of its own.
inline Context serial() {
  Context context;
  context.num_threads = 1;
  return context;
}

// The values of a tensor of any type.
template <class T>
std::vector<T> values_of(const Tensor& tensor) {
  std::vector<T> values(tensor.size());
  Elementwise(1, tensor.size(), {tensor.data, tensor.type}, row_major(values.data())).run(serial());
  return values;
}

// Fills `to`, which has the same shape and the other layout.
void transpose(const Tensor& from, const Tensor& to, const Context& context);
// Fills `to`, which has a shape that `from` broadcasts to. Both are plain.
void expand(const Tensor& from, const Tensor& to);

}  // namespace gemm8::ort
