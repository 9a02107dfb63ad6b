// Values of each storage type, and test data. Shares no code with the library or the oracle.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gemm8/gemm8.h"

namespace gemm8::test {

constexpr gemm8_type kAllTypes[] = {GEMM8_U8,  GEMM8_S8,   GEMM8_S32,
                                    GEMM8_F32, GEMM8_BF16, GEMM8_F16};

struct Signs {
  gemm8_type a, b;
};
constexpr Signs kAllSigns[] = {
    {GEMM8_U8, GEMM8_S8}, {GEMM8_S8, GEMM8_U8}, {GEMM8_S8, GEMM8_S8}, {GEMM8_U8, GEMM8_U8}};

constexpr bool is_integer(gemm8_type type) { return type <= GEMM8_S32; }
constexpr int size_of(gemm8_type type) { return type <= GEMM8_S8 ? 1 : type <= GEMM8_F32 ? 4 : 2; }
const char* name_of(gemm8_type type);

// Of u8 or s8.
constexpr int least_of(gemm8_type type) { return type == GEMM8_U8 ? 0 : -128; }
constexpr int most_of(gemm8_type type) { return least_of(type) + 255; }

// The bits of `value` in `type`: ties go to even, integers saturate, and NaN has one pattern.
uint32_t encode(double value, gemm8_type type);
double decode(uint32_t bits, gemm8_type type);

void store(void* address, gemm8_type type, double value);
double load(const void* address, gemm8_type type);

// A small generator whose values are the same with every standard library.
class Random {
 public:
  explicit Random(uint64_t seed = 1) : state_(seed) {}

  uint32_t bits() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<uint32_t>(state_ >> 32);
  }
  int between(int least, int most) {
    return least + static_cast<int>(uint64_t{bits()} * (int64_t{most} - least + 1) >> 32);
  }
  float real(float least, float most) { return least + (most - least) * (bits() * 0x1p-32F); }

  template <class Byte>
  std::vector<Byte> bytes(size_t count) {
    std::vector<Byte> values(count);
    for (Byte& value : values) value = static_cast<Byte>(bits() >> 24);
    return values;
  }
  std::vector<float> reals(size_t count, float least, float most);

 private:
  uint64_t state_;
};

}  // namespace gemm8::test
