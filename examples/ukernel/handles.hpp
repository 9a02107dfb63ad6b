// The handles of gemm8/ukernel.h, as C++ objects that clean up after themselves.
#pragma once

#include <gemm8/ukernel.h>

#include <gemm8/gemm8.hpp>

namespace example {

using gemm8::throw_on_error;

// Memory that is aligned for a packed A or B.
class Buffer {
 public:
  explicit Buffer(size_t bytes) : lines_((bytes + sizeof(Line) - 1) / sizeof(Line)) {}
  void* data() { return lines_.data(); }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  std::vector<Line> lines_;
};

class Kernel {
 public:
  Kernel(const gemm8_matmul_desc& largest, const gemm8_context& context) {
    gemm8_ukernel* kernel = nullptr;
    throw_on_error(gemm8_ukernel_create(&largest, &context, &kernel));
    handle_.reset(kernel);
    throw_on_error(gemm8_ukernel_get_info(kernel, &info_));
  }

  const gemm8_ukernel* get() const { return handle_.get(); }
  const gemm8_ukernel_info& info() const { return info_; }
  void pack_b(const gemm8_block& block, const gemm8_matrix& b, void* packed_b) const {
    throw_on_error(gemm8_ukernel_pack_b(get(), &block, &b, packed_b));
  }

 private:
  std::unique_ptr<gemm8_ukernel, void (*)(gemm8_ukernel*)> handle_{nullptr, gemm8_ukernel_destroy};
  gemm8::Sized<gemm8_ukernel_info> info_;
};

class Worker {
 public:
  // `workspace` has the kernel's workspace_bytes.
  Worker(const Kernel& kernel, const gemm8_matmul_desc& desc, void* workspace) {
    throw_on_error(gemm8_ukernel_begin(kernel.get(), &desc, workspace,
                                       kernel.info().workspace_bytes, &handle_));
  }
  ~Worker() { gemm8_ukernel_end(handle_); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  gemm8_ukernel_worker* get() const { return handle_; }
  void pack_a(const gemm8_block& block, void* packed_a) const {
    throw_on_error(gemm8_ukernel_pack_a(handle_, &block, packed_a));
  }
  void run(const gemm8_block& block, const void* packed_a, const void* packed_b, void* sums) const {
    throw_on_error(gemm8_ukernel_run(handle_, &block, packed_a, packed_b, sums));
  }

 private:
  gemm8_ukernel_worker* handle_ = nullptr;
};

}  // namespace example
