// A vector that never allocates, and costs nothing for the room that it does not use.
#pragma once

#include <algorithm>
#include <cassert>
#include <memory>
#include <type_traits>

namespace gemm8::detail {

template <class T, int kCapacity>
class FixedVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  FixedVector() {}  // NOLINT(modernize-use-equals-default): the union would delete it
  FixedVector(const FixedVector& other) { *this = other; }
  FixedVector& operator=(const FixedVector& other) {  // NOLINT(*-self-assignment,cert-oop54-cpp)
    size_ = other.size_;
    for (int i = 0; i < size_; ++i) std::construct_at(&items_[i], other.items_[i]);
    return *this;
  }

  int size() const { return size_; }
  void push_back(const T& item) {
    assert(size_ < kCapacity);
    std::construct_at(&items_[size_++], item);
  }
  T& operator[](int index) {
    assert(index >= 0 && index < size_);
    return items_[index];
  }
  const T& operator[](int index) const {
    assert(index >= 0 && index < size_);
    return items_[index];
  }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }

 private:
  int size_ = 0;
  union {
    T items_[kCapacity];
  };
};

}  // namespace gemm8::detail
