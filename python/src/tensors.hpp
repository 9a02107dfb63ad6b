// Reads and makes PyTorch's tensors through DLPack's table of C functions, which their type holds.
// That takes a fraction of the time of Tensor.numpy() and torch.from_numpy().
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "gemm8/gemm8.h"

namespace gemm8::python {

// Floats on the CPU, with no gaps and at least one element.
struct DenseTensor {
  void* data;
  gemm8_type type;
  nanobind::dlpack::dtype dtype;
  std::span<const int64_t> shape;
  int64_t rows;  // all dimensions but the last
};

// A DLManagedTensorVersioned, with the memory that it describes.
class NewTensor {
 public:
  // As `like`, but for its last dimension.
  NewTensor(const DenseTensor& like, int64_t columns)
      : dimensions_(2 * like.shape.size()),
        memory_(new std::byte[like.rows * columns * (like.dtype.bits / 8) + kAlignment]) {
    const auto rank = static_cast<int32_t>(like.shape.size());
    nanobind::dlpack::dltensor& tensor = managed_.tensor;
    tensor.data = memory_.get() + -reinterpret_cast<uintptr_t>(memory_.get()) % kAlignment;
    tensor.device.device_type = nanobind::device::cpu::value;
    tensor.dtype = like.dtype;
    tensor.ndim = rank;
    tensor.shape = dimensions_.data();
    tensor.strides = tensor.shape + rank;
    int64_t stride = 1;
    for (int32_t i = rank - 1; i >= 0; stride *= tensor.shape[i--]) {
      tensor.shape[i] = i == rank - 1 ? columns : like.shape[i];
      tensor.strides[i] = stride;
    }
  }

  void* data() const { return managed_.tensor.data; }

 private:
  friend class TensorExchange;
  static constexpr size_t kAlignment = 64;  // as PyTorch's own

  struct Managed {
    uint32_t major_version = 1, minor_version = 0;
    NewTensor* owner = nullptr;
    void (*destroy)(Managed*) = [](Managed* self) { delete self->owner; };
    uint64_t flags = 0;
    nanobind::dlpack::dltensor tensor{};
  };

  Managed managed_{.owner = this};
  std::vector<int64_t> dimensions_;
  std::unique_ptr<std::byte[]> memory_;
};

// Laid out as DLPackExchangeAPI.
class TensorExchange {
 public:
  // Null if the object's type has none that we can read, as before PyTorch 2.10.
  static const TensorExchange* of(nanobind::handle object) {
    static PyObject* const name = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
    constexpr const char* kCapsuleName = "dlpack_exchange_api";
    const nanobind::object capsule = nanobind::getattr(object.type(), name, nanobind::none());
    if (PyCapsule_IsValid(capsule.ptr(), kCapsuleName) == 0) return nullptr;
    const auto* table =
        static_cast<const TensorExchange*>(PyCapsule_GetPointer(capsule.ptr(), kCapsuleName));
    return table->major_version_ == 1 && table->describe_ != nullptr ? table : nullptr;
  }

  std::optional<DenseTensor> dense_floats(nanobind::handle object) const {
    nanobind::dlpack::dltensor tensor;
    if (describe_(object.ptr(), &tensor) != 0) {
      PyErr_Clear();  // such as a sparse one, for which the package has a message
      return std::nullopt;
    }
    const gemm8_type type = float_type(tensor.dtype);
    if (type == 0 || tensor.device.device_type != nanobind::device::cpu::value ||
        tensor.data == nullptr || tensor.ndim == 0) {
      return std::nullopt;
    }
    int64_t count = 1;
    for (int32_t i = tensor.ndim - 1; i >= 0; count *= tensor.shape[i--]) {
      if (tensor.shape[i] != 1 && tensor.strides[i] != count) return std::nullopt;
    }
    if (count == 0) return std::nullopt;
    const std::span<const int64_t> shape(tensor.shape, tensor.ndim);
    return DenseTensor{static_cast<std::byte*>(tensor.data) + tensor.byte_offset, type,
                       tensor.dtype, shape, count / shape.back()};
  }

  nanobind::object to_python(std::unique_ptr<NewTensor> tensor) const {
    void* object = nullptr;
    if (adopt_(&tensor.release()->managed_, &object) != 0) throw nanobind::python_error();
    return nanobind::steal(static_cast<PyObject*>(object));
  }

 private:
  static gemm8_type float_type(nanobind::dlpack::dtype dtype) {
    using enum nanobind::dlpack::dtype_code;
    const auto is = [&](auto code, uint8_t bits) {
      return dtype == nanobind::dlpack::dtype{static_cast<uint8_t>(code), bits, 1};
    };
    return is(Float, 32) ? GEMM8_F32 : is(Float, 16) ? GEMM8_F16 : is(Bfloat, 16) ? GEMM8_BF16 : 0;
  }

  uint32_t major_version_;
  [[maybe_unused]] uint32_t minor_version_;
  [[maybe_unused]] void *older_table_, *allocate_, *share_;
  int (*adopt_)(NewTensor::Managed* tensor, void** object);
  int (*describe_)(void* object, nanobind::dlpack::dltensor* tensor);
};

}  // namespace gemm8::python
