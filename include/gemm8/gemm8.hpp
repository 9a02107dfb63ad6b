// gemm8 for C++17: handles that free themselves, exceptions, and helpers that fill descriptors.
// The descriptors extend those of gemm8.h, which documents each field. None owns any data.
#ifndef GEMM8_GEMM8_HPP
#define GEMM8_GEMM8_HPP

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "gemm8.h"

namespace gemm8 {

// ---- Errors -----------------------------------------------------------------------------------

class Error : public std::runtime_error {
 public:
  Error(gemm8_status status, const char* message) : std::runtime_error(message), status_(status) {}
  gemm8_status status() const noexcept { return status_; }

 private:
  gemm8_status status_;
};

inline void throw_on_error(gemm8_status status) {
  if (status != GEMM8_OK) throw Error(status, gemm8_last_error());
}

// ---- Operands ---------------------------------------------------------------------------------

// Storage for the 16-bit floats. Specialize kTypeOf to use types of your own.
struct BFloat16 {
  uint16_t bits;
};
struct Float16 {
  uint16_t bits;
};

template <class T>
inline constexpr gemm8_type kTypeOf = std::is_same_v<T, uint8_t>    ? GEMM8_U8
                                      : std::is_same_v<T, int8_t>   ? GEMM8_S8
                                      : std::is_same_v<T, int32_t>  ? GEMM8_S32
                                      : std::is_same_v<T, float>    ? GEMM8_F32
                                      : std::is_same_v<T, BFloat16> ? GEMM8_BF16
                                      : std::is_same_v<T, Float16>  ? GEMM8_F16
                                                                    : 0;

template <class T>
constexpr gemm8_type type_of() {
  static_assert(kTypeOf<std::remove_cv_t<T>> != 0, "gemm8 has no such element type");
  return kTypeOf<std::remove_cv_t<T>>;
}

// A typed pointer with strides. It stands for an input, an output or a matrix operand.
template <class T>
struct Strided {
  T* data;
  int64_t row_stride;
  int64_t col_stride;
  const int64_t* batch_strides;

  // NOLINTBEGIN(google-explicit-constructor,hicpp-explicit-conversions)
  operator gemm8_matrix() const {
    return {data, type_of<T>(), row_stride, col_stride, batch_strides};
  }
  operator gemm8_output() const {
    static_assert(!std::is_const_v<T>, "an output cannot be const");
    return {data, type_of<T>(), row_stride, col_stride, batch_strides};
  }
  operator gemm8_operand() const {
    return {data, type_of<T>(), GEMM8_MATRIX, row_stride, col_stride, batch_strides, 0};
  }
  // NOLINTEND(google-explicit-constructor,hicpp-explicit-conversions)
};

// With ld = 0 the rows follow one another.
template <class T>
Strided<T> row_major(T* data, int64_t ld = 0, const int64_t* batch_strides = nullptr) {
  return {data, ld, 1, batch_strides};
}
// Also the transpose of a row-major matrix, such as [n, k] weights.
template <class T>
Strided<T> col_major(T* data, int64_t ld, const int64_t* batch_strides = nullptr) {
  return {data, 1, ld, batch_strides};
}

template <class T>
gemm8_operand scalar(const T* value, const int64_t* batch_strides = nullptr) {
  return {value, type_of<T>(), GEMM8_SCALAR, 0, 0, batch_strides, 0};
}
template <class T>
gemm8_operand per_row(const T* values, const int64_t* batch_strides = nullptr) {
  return {values, type_of<T>(), GEMM8_PER_ROW, 0, 0, batch_strides, 0};
}
template <class T>
gemm8_operand per_column(const T* values, const int64_t* batch_strides = nullptr) {
  return {values, type_of<T>(), GEMM8_PER_COLUMN, 0, 0, batch_strides, 0};
}

// Scales that the library finds: s8 around zero, or u8 with a zero point.
inline gemm8_quantization symmetric(gemm8_form form) { return {GEMM8_RANGE_SYMMETRIC, form, 0, 0}; }
inline gemm8_quantization asymmetric(gemm8_form form) {
  return {GEMM8_RANGE_ASYMMETRIC, form, 0, 0};
}

// ---- Post-ops ---------------------------------------------------------------------------------

// Any post-op can be made with these two; the common ones have names below.
inline gemm8_post_op post_op(gemm8_op op, float alpha = 0, float beta = 0) {
  return {op, alpha, beta, {}, {}};
}
inline gemm8_post_op post_op(gemm8_op op, const gemm8_operand& operand,
                             const gemm8_operand& operand2 = {}) {
  return {op, 0, 0, operand, operand2};
}

inline gemm8_post_op relu() { return post_op(GEMM8_OP_RELU); }
inline gemm8_post_op leaky_relu(float slope) { return post_op(GEMM8_OP_LEAKY_RELU, slope); }
inline gemm8_post_op clip(float low, float high) { return post_op(GEMM8_OP_CLIP, low, high); }
inline gemm8_post_op gelu_tanh() { return post_op(GEMM8_OP_GELU_TANH); }
inline gemm8_post_op gelu_erf() { return post_op(GEMM8_OP_GELU_ERF); }
inline gemm8_post_op sigmoid() { return post_op(GEMM8_OP_SIGMOID); }
inline gemm8_post_op swish(float alpha = 1) { return post_op(GEMM8_OP_SWISH, alpha); }
inline gemm8_post_op softplus(float alpha = 1) { return post_op(GEMM8_OP_SOFTPLUS, alpha); }
inline gemm8_post_op mish() { return post_op(GEMM8_OP_MISH); }
inline gemm8_post_op add(const gemm8_operand& term) { return post_op(GEMM8_OP_ADD, term); }
inline gemm8_post_op mul(const gemm8_operand& factor) { return post_op(GEMM8_OP_MUL, factor); }
inline gemm8_post_op scale_shift(const gemm8_operand& scale, const gemm8_operand& shift) {
  return post_op(GEMM8_OP_SCALE_SHIFT, scale, shift);
}
inline gemm8_post_op sum(float weight = 1) { return post_op(GEMM8_OP_SUM, weight); }

// ---- Descriptors ------------------------------------------------------------------------------

// A size-tagged structure of gemm8.h with every field at its default.
template <class Structure>
struct Sized : Structure {
  Sized() : Structure{} { this->size = sizeof(Structure); }
};

using Context = Sized<gemm8_context>;

// A descriptor that holds its own list of post-ops.
template <class Desc>
struct WithPostOps : Sized<Desc> {
  std::vector<gemm8_post_op> post_ops;  // if not empty, in place of epilogue.post_ops

  // The C descriptor, which points into this one.
  Desc c_desc() const {
    Desc desc = *this;
    if (!post_ops.empty()) {
      desc.epilogue.post_ops = post_ops.data();
      desc.epilogue.post_op_count = static_cast<int32_t>(post_ops.size());
    }
    return desc;
  }
};

// ---- Packed weights ---------------------------------------------------------------------------

class Packed {
 public:
  Packed() = default;
  explicit Packed(gemm8_packed* owned) noexcept : handle_(owned) {}
  explicit Packed(const gemm8_pack_desc& desc) : Packed(make(gemm8_pack, &desc)) {}

  // From k x n integers.
  static Packed pack(int64_t k, int64_t n, const gemm8_matrix& b, const gemm8_operand& scale = {},
                     const gemm8_operand& zero_point = {}, const gemm8_operand& bias = {}) {
    gemm8_pack_desc desc = pack_desc(k, n, b, {}, bias);
    desc.scale = scale;
    desc.zero_point = zero_point;
    return Packed(desc);
  }
  // From k x n floats.
  static Packed quantize(int64_t k, int64_t n, const gemm8_matrix& b,
                         const gemm8_quantization& quantization, const gemm8_operand& bias = {}) {
    return Packed(pack_desc(k, n, b, quantization, bias));
  }
  // The same, but a weight that is NaN or an infinity is an error.
  static Packed quantize_finite(int64_t k, int64_t n, const gemm8_matrix& b,
                                const gemm8_quantization& quantization,
                                const gemm8_operand& bias = {}) {
    gemm8_pack_desc desc = pack_desc(k, n, b, quantization, bias);
    desc.refuse_nan = 1;
    return Packed(desc);
  }
  // From a GGUF tensor of n rows, such as one of the type "Q4_K".
  static Packed gguf(int64_t k, int64_t n, const char* type, const void* data, size_t bytes,
                     const gemm8_operand& bias = {}) {
    gemm8_pack_desc desc = pack_desc(k, n, {}, {}, bias);
    desc.b.data = data;
    desc.gguf_type = type;
    desc.gguf_bytes = bytes;
    return Packed(desc);
  }
  // In `buffer`, which must outlive the result.
  static Packed pack_into(const gemm8_pack_desc& desc, void* buffer, size_t size) {
    return make(gemm8_pack_into, &desc, buffer, size);
  }
  static Packed filter(const gemm8_convolution_desc& desc) {
    return make(gemm8_pack_filter, &desc);
  }
  static Packed load(const std::string& path) { return make(gemm8_packed_load, path.c_str()); }
  static Packed deserialize(const void* bytes, size_t size, int32_t flags = 0) {
    return make(gemm8_packed_deserialize, bytes, size, flags);
  }

  const gemm8_packed* get() const noexcept { return handle_.get(); }
  gemm8_packed_info info() const {
    Sized<gemm8_packed_info> result;
    throw_on_error(gemm8_packed_get_info(get(), &result));
    return result;
  }
  Packed select(const int32_t* columns, int64_t count) const {
    return make(gemm8_packed_select, get(), columns, count);
  }
  void unpack(const gemm8_output& b) const { throw_on_error(gemm8_unpack(get(), &b)); }
  void unpack_groups(const gemm8_output* scales, const gemm8_output* zero_points = nullptr,
                     int32_t* row_groups = nullptr) const {
    throw_on_error(gemm8_unpack_groups(get(), scales, zero_points, row_groups));
  }
  std::vector<std::byte> unpack_gguf() const {
    std::vector<std::byte> bytes(info().gguf_bytes);
    throw_on_error(gemm8_unpack_gguf(get(), bytes.data(), bytes.size()));
    return bytes;
  }
  void save(const std::string& path) const {
    throw_on_error(gemm8_packed_save(get(), path.c_str()));
  }
  std::vector<std::byte> serialize() const {
    std::vector<std::byte> bytes(info().bytes);
    throw_on_error(gemm8_packed_serialize(get(), bytes.data(), bytes.size()));
    return bytes;
  }

 private:
  struct Destroy {
    void operator()(gemm8_packed* packed) const noexcept { gemm8_packed_destroy(packed); }
  };

  static gemm8_pack_desc pack_desc(int64_t k, int64_t n, const gemm8_matrix& b,
                                   const gemm8_quantization& quantization,
                                   const gemm8_operand& bias) {
    gemm8_pack_desc desc = Sized<gemm8_pack_desc>();
    desc.k = k;
    desc.n = n;
    desc.b = b;
    desc.quantization = quantization;
    desc.bias = bias;
    return desc;
  }

  template <class Function, class... Arguments>
  static Packed make(Function function, Arguments... arguments) {
    gemm8_packed* packed = nullptr;
    throw_on_error(function(arguments..., &packed));
    return Packed(packed);
  }

  std::unique_ptr<gemm8_packed, Destroy> handle_;
};

// ---- Calls ------------------------------------------------------------------------------------

// A descriptor with the two entries that take it.
template <class Desc, auto kRun, auto kWorkspaceSize>
struct Call : WithPostOps<Desc> {
  void run(const gemm8_context& context = Context()) const {
    const Desc desc = this->c_desc();
    throw_on_error(kRun(&desc, &context));
  }
  size_t workspace_size(const gemm8_context& context = Context()) const {
    const Desc desc = this->c_desc();
    size_t bytes = 0;
    throw_on_error(kWorkspaceSize(&desc, &context, &bytes));
    return bytes;
  }
};

struct Matmul : Call<gemm8_matmul_desc, gemm8_matmul, gemm8_matmul_workspace_size> {
  Matmul() = default;
  Matmul(int64_t rows, int64_t columns, int64_t depth, const gemm8_matrix& left,
         const gemm8_matrix& right, const gemm8_output& result) {
    m = rows;
    n = columns;
    k = depth;
    a = left;
    b = right;
    c = result;
  }
  // The weights give n and k, and must outlive the descriptor.
  Matmul(int64_t rows, const gemm8_matrix& left, const Packed& weights, const gemm8_output& result)
      : Matmul(rows, weights.info().n, weights.info().k, left, {}, result) {
    packed_b = weights.get();
  }
  Matmul(int64_t, const gemm8_matrix&, const Packed&&, const gemm8_output&) = delete;
};

struct Elementwise
    : Call<gemm8_elementwise_desc, gemm8_elementwise, gemm8_elementwise_workspace_size> {
  Elementwise() = default;
  Elementwise(int64_t rows, int64_t columns, const gemm8_matrix& from, const gemm8_output& to) {
    m = rows;
    n = columns;
    input = from;
    output = to;
  }
};

struct Convolution
    : Call<gemm8_convolution_desc, gemm8_convolution, gemm8_convolution_workspace_size> {
  // Height and width.
  std::pair<int64_t, int64_t> output_size() const {
    std::pair<int64_t, int64_t> result;
    throw_on_error(gemm8_convolution_output_size(this, &result.first, &result.second));
    return result;
  }
  int64_t output_depth() const {
    int64_t result = 0;
    throw_on_error(gemm8_convolution_output_depth(this, &result));
    return result;
  }
};

// C = (op(A) - a_zero_point) (op(B) - b_zero_point), as gemm8_gemm.
template <class A, class B>
void gemm(gemm8_layout layout, gemm8_transpose trans_a, gemm8_transpose trans_b, int64_t m,
          int64_t n, int64_t k, const A* a, int64_t lda, int32_t a_zero_point, const B* b,
          int64_t ldb, int32_t b_zero_point, int32_t* c, int64_t ldc) {
  throw_on_error(gemm8_gemm(layout, trans_a, trans_b, m, n, k, type_of<A>(), a, lda, a_zero_point,
                            type_of<B>(), b, ldb, b_zero_point, c, ldc));
}

// The weights and the operands of the descriptor must outlive the plan.
class Plan {
 public:
  Plan() = default;
  explicit Plan(const Matmul& matmul, const gemm8_context& context = Context())
      : Plan(gemm8_plan_create, matmul.c_desc(), context) {}
  explicit Plan(const Elementwise& pass, const gemm8_context& context = Context())
      : Plan(gemm8_elementwise_plan_create, pass.c_desc(), context) {}
  // For this plan, m counts images.
  explicit Plan(const Convolution& convolution, const gemm8_context& context = Context())
      : Plan(gemm8_convolution_plan_create, convolution.c_desc(), context) {}

  const gemm8_plan* get() const noexcept { return handle_.get(); }
  size_t workspace_size(int64_t max_m) const {
    size_t bytes = 0;
    throw_on_error(gemm8_plan_workspace_size(get(), max_m, &bytes));
    return bytes;
  }
  void run(int64_t m, const void* a, void* c, const gemm8_context& context = Context()) const {
    throw_on_error(gemm8_plan_run(get(), m, a, c, &context));
  }
  void run(const Matmul& matmul, const gemm8_context& context = Context()) const {
    const gemm8_matmul_desc desc = matmul.c_desc();
    throw_on_error(gemm8_plan_run_desc(get(), &desc, &context));
  }

 private:
  struct Destroy {
    void operator()(gemm8_plan* plan) const noexcept { gemm8_plan_destroy(plan); }
  };

  template <class Desc>
  Plan(gemm8_status (*create)(const Desc*, const gemm8_context*, gemm8_plan**), const Desc& desc,
       const gemm8_context& context) {
    gemm8_plan* plan = nullptr;
    throw_on_error(create(&desc, &context, &plan));
    handle_.reset(plan);
  }

  std::unique_ptr<gemm8_plan, Destroy> handle_;
};

// The values that Context::family takes.
inline std::vector<const char*> family_names() {
  std::vector<const char*> names;
  for (int32_t index = 0; gemm8_family_name(index) != nullptr; ++index) {
    names.push_back(gemm8_family_name(index));
  }
  return names;
}

}  // namespace gemm8

#endif  // GEMM8_GEMM8_HPP
