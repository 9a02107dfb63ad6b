#include "tensor.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <span>

namespace gemm8::ort {
namespace {

using Axes = std::span<const int64_t>;

int64_t product(Axes axes) {
  return std::accumulate(axes.begin(), axes.end(), int64_t{1}, std::multiplies());
}

Shape with_rank(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

void expand_axes(const char* from, Axes from_axes, char* to, Axes to_axes, int64_t element_bytes) {
  if (std::ranges::equal(from_axes, to_axes)) {
    std::memcpy(to, from, product(to_axes) * element_bytes);
    return;
  }
  const Axes from_inner = from_axes.subspan(1), to_inner = to_axes.subspan(1);
  const int64_t from_step = from_axes[0] == 1 ? 0 : product(from_inner) * element_bytes;
  const int64_t to_step = product(to_inner) * element_bytes;
  for (int64_t i = 0; i < to_axes[0]; ++i) {
    expand_axes(from + i * from_step, from_inner, to + i * to_step, to_inner, element_bytes);
  }
}

}  // namespace

int64_t element_count(const Shape& shape) { return product(shape); }

int64_t element_size(gemm8_type type) {
  if (is_byte(type)) return 1;
  return type == GEMM8_F16 || type == GEMM8_BF16 ? 2 : 4;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

Shape broadcast(Shape first, const Shape& second) {
  const auto fit = [](int64_t size, int64_t other) {
    return size == other || size == 1 || other == 1;
  };
  const size_t common = std::min(first.size(), second.size());
  if (!std::equal(first.end() - common, first.end(), second.end() - common, fit)) {
    throw std::invalid_argument("the shapes " + to_string(first) + " and " + to_string(second) +
                                " do not broadcast");
  }
  first.insert(first.begin(), second.size() - common, 1);
  std::transform(second.rbegin(), second.rend(), first.rbegin(), first.rbegin(),
                 [](int64_t size, int64_t other) { return size == 1 ? other : size; });
  return first;
}

Tensor copy_of(gemm8_type type, const Shape& shape, const void* data) {
  const auto* first = static_cast<const char*>(data);
  const int64_t bytes = element_count(shape) * element_size(type);
  const auto copy = std::make_shared<std::vector<char>>(first, first + bytes);
  return {type, shape, copy->data(), Layout::kPlain, copy};
}

void transpose(const Tensor& from, const Tensor& to, const Context& context) {
  if (from.size() == 0) return;
  const int64_t images = from.shape[0], channels = from.shape[1];
  const int64_t pixels = from.size() / images / channels;
  const int64_t rows = to.layout == Layout::kPlain ? channels : pixels;
  const int64_t columns = channels * pixels / rows;
  for (int64_t start = 0; start < from.bytes(); start += from.bytes() / images) {
    const gemm8_matrix input = {static_cast<const char*>(from.data) + start, from.type, 1, rows};
    const gemm8_output output = {static_cast<char*>(to.writable()) + start, to.type};
    Elementwise(rows, columns, input, output).run(context);
  }
}

void expand(const Tensor& from, const Tensor& to) {
  expand_axes(static_cast<const char*>(from.data), with_rank(from.shape, to.shape.size()),
              static_cast<char*>(to.writable()), to.shape, element_size(to.type));
}

}  // namespace gemm8::ort
