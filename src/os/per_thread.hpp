// A value that each thread makes at its first use and that goes when the thread does.
//
// A thread_local with a destructor would not do. It cannot report a lack of memory, and it is dead
// in the calls that other destructors make while the thread exits.
#pragma once

#include <memory>

namespace gemm8::detail {

// A link in a thread's list of values.
struct ThreadValue {
  virtual ~ThreadValue() = default;
  std::unique_ptr<ThreadValue> older;
};

void keep_until_thread_exit(std::unique_ptr<ThreadValue> value);

template <class T>
class PerThread final : public ThreadValue {
 public:
  ~PerThread() override { current_ = nullptr; }

  static T* get() {
    T* value = current_;
    return value != nullptr ? value : create();
  }

 private:
  [[gnu::cold, gnu::noinline]] static T* create() {
    auto made = std::make_unique<PerThread>();
    T* value = &made->value_;
    keep_until_thread_exit(std::move(made));
    return current_ = value;
  }

  static inline thread_local constinit T* current_ = nullptr;
  T value_{};
};

// The calling thread's T, never null. The first call may throw std::bad_alloc.
template <class T>
T* per_thread() {
  return PerThread<T>::get();
}

}  // namespace gemm8::detail
