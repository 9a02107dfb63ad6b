// Random bits that are the same on every host. The standard library's distributions are not.
#pragma once

#include <cstdint>
#include <string_view>

namespace gemm8::bench {

// A position in a tree of streams. Drawing from one never moves another, so an operand's values do
// not depend on which other operands there are.
class Key {
 public:
  explicit Key(uint64_t seed) : state_(seed) {}

  Key operator/(uint64_t branch) const {
    uint64_t x = (state_ ^ (branch * 0x9E3779B97F4A7C15)) + 0xD1B54A32D192ED03;
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return Key(x ^ (x >> 31));
  }

  Key operator/(std::string_view name) const {
    Key key = *this;
    for (const char letter : name) key = key / static_cast<uint8_t>(letter);
    return key;
  }

  // In 32-bit steps, so that a loop over `index` vectorizes.
  uint32_t bits(uint32_t index = 0) const {
    uint32_t x = index * 0x9E3779B1U + static_cast<uint32_t>(state_);
    x = (x ^ (x >> 16)) * 0x21F0AAADU + static_cast<uint32_t>(state_ >> 32);
    x = (x ^ (x >> 15)) * 0x735A2D97U;
    return x ^ (x >> 15);
  }

  // In [0, count), for a count of at most 2^32.
  int64_t below(int64_t count, uint32_t index = 0) const {
    return static_cast<int64_t>(uint64_t{bits(index)} * count >> 32);
  }

 private:
  uint64_t state_;
};

}  // namespace gemm8::bench
