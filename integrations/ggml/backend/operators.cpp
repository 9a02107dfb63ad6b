#include "operators.hpp"

#include <ggml-backend-impl.h>

#include <algorithm>
#include <stdexcept>
#include <string>

namespace gemm8::ggml {
namespace {

// Fewer floats than this are copied before another thread could start.
constexpr int64_t kLeastFloatsToShare = 1 << 16;

template <class T>
T* element(const ggml_tensor& tensor, int64_t i0, int64_t i1, int64_t i2 = 0, int64_t i3 = 0) {
  const size_t* nb = tensor.nb;
  return reinterpret_cast<T*>(static_cast<std::byte*>(tensor.data) + i0 * nb[0] + i1 * nb[1] +
                              i2 * nb[2] + i3 * nb[3]);
}

bool has_float_rows(const ggml_tensor& input) {
  return input.type == GGML_TYPE_F32 && input.nb[0] == sizeof(float) &&
         input.nb[1] % sizeof(float) == 0 && input.nb[1] >= input.ne[0] * sizeof(float);
}

// From ggml 1.0 on, a graph can forbid rounding a product's input to 8 bits.
bool may_quantize_input([[maybe_unused]] const ggml_tensor& node) {
#if GGML_BACKEND_API_VERSION >= 3
  const ggml_prec least = ggml_prec_get_src(&node, 1);
  return least == GGML_PREC_UNDEFINED || least >= GGML_PREC_Q8;
#else
  return true;
#endif
}

// Calls work(i) for each i below `count`, on a team of just the host's size. ggml's operators run
// on such a team in between, and GCC's runtime would end and restart the workers that a smaller one
// left out.
template <class Work>
void share(int threads, int64_t count, Work&& work) {
#pragma omp parallel for num_threads(threads) if (threads > 1)
  for (int64_t i = 0; i < count; ++i) work(i);
}

// Tied embeddings are also a product's weights. Without this they would be held twice.
void look_up_rows(const ggml_tensor& node) {
  const ggml_tensor& ids = *node.src[1];
  const Packed& table = Weights::behind(*node.src[0])->matrix(0);
  table.select(element<int32_t>(ids, 0, 0), ids.ne[0])
      .unpack({.data = node.data, .type = GEMM8_F32, .row_stride = 1, .col_stride = node.ne[0]});
}

}  // namespace

bool is_idle(const ggml_tensor& node) {
  return node.op == GGML_OP_NONE || node.op == GGML_OP_VIEW || node.op == GGML_OP_RESHAPE ||
         node.op == GGML_OP_PERMUTE || node.op == GGML_OP_TRANSPOSE;
}

bool can_compute(const ggml_tensor& node) {
  const auto has_operands = [&] {
    return Weights::suits(*node.src[0]) && node.type == GGML_TYPE_F32 && ggml_is_contiguous(&node);
  };
  switch (node.op) {
    case GGML_OP_MUL_MAT:
    case GGML_OP_MUL_MAT_ID:
      return has_operands() && has_float_rows(*node.src[1]) && may_quantize_input(node);
    case GGML_OP_GET_ROWS:
      return has_operands() && ggml_is_matrix(node.src[0]) && ggml_is_vector(node.src[1]) &&
             ggml_is_contiguous(node.src[1]);
    default:
      return false;
  }
}

Operators::Operators() {
  set_threads(gemm8_get_num_threads());
  context_.user_data = &context_.num_threads;
  context_.parallel_for = [](void* threads, int32_t count, void (*task)(void*, int32_t),
                             void* data) {
    share(*static_cast<int32_t*>(threads), count, [&](int64_t i) { task(data, i); });
  };
}

void Operators::set_threads(int count) {
  context_.num_threads = std::clamp(count, 1, GEMM8_MAX_THREADS);
}

void Operators::compute(const ggml_tensor& node) {
  if (ggml_is_empty(&node)) return;
  products_.clear();
  if (node.op == GGML_OP_GET_ROWS) return look_up_rows(node);
  if (node.op == GGML_OP_MUL_MAT_ID) return multiply_by_experts(node);
  multiply(node);
}

// Each matrix of the weights serves a run of the input's matrices, in both batch dimensions.
void Operators::multiply(const ggml_tensor& node) {
  const ggml_tensor &weights = *node.src[0], &input = *node.src[1];
  const int64_t run2 = input.ne[2] / weights.ne[2], run3 = input.ne[3] / weights.ne[3];
  const auto row_stride = static_cast<int64_t>(input.nb[1] / sizeof(float));
  for (int64_t i3 = 0; i3 < input.ne[3]; ++i3) {
    for (int64_t i2 = 0; i2 < input.ne[2]; ++i2) {
      products_.add(*Weights::behind(weights), i3 / run3 * weights.ne[2] + i2 / run2, input.ne[1],
                    element<float>(input, 0, 0, i2, i3), row_stride,
                    element<float>(node, 0, 0, i2, i3));
    }
  }
  products_.run(context_);
}

// Sorts the uses by expert. A negative id stands for no expert, and gives zeros.
void Operators::list_uses(const ggml_tensor& node) {
  const ggml_tensor &input = *node.src[1], &ids = *node.src[2];
  const int64_t experts = node.src[0]->ne[2];
  uses_.clear();
  for (int64_t token = 0; token < ids.ne[1]; ++token) {
    for (int64_t slot = 0; slot < ids.ne[0]; ++slot) {
      const Use use = {*element<int32_t>(ids, slot, token),
                       element<float>(input, 0, slot % input.ne[1], token),
                       element<float>(node, 0, slot, token)};
      if (use.expert >= experts) {
        throw std::out_of_range("it asks for expert " + std::to_string(use.expert) + " of " +
                                std::to_string(experts));
      }
      if (use.expert < 0) {
        std::fill_n(use.result, node.ne[0], 0.0F);
      } else {
        uses_.push_back(use);
      }
    }
  }
  std::ranges::sort(uses_, {}, &Use::expert);
}

// Each expert's rows are gathered, so that its weights are read once.
void Operators::multiply_by_experts(const ggml_tensor& node) {
  list_uses(node);
  const Weights& weights = *Weights::behind(*node.src[0]);
  const int64_t k = weights.k(), n = weights.n(), count = std::ssize(uses_);
  gathered_.resize(std::max<size_t>(gathered_.size(), count * (k + n)));
  float* const inputs = gathered_.data();
  float* const results = inputs + count * k;
  const int threads = count * (k + n) < kLeastFloatsToShare ? 1 : context_.num_threads;

  share(threads, count, [&](int64_t i) { std::copy_n(uses_[i].input, k, inputs + i * k); });
  for (int64_t i = 0; i < count; ++i) {
    products_.add(weights, uses_[i].expert, 1, inputs + i * k, k, results + i * n);
  }
  products_.run(context_);
  share(threads, count, [&](int64_t i) { std::copy_n(results + i * n, n, uses_[i].result); });
}

}  // namespace gemm8::ggml
