#include "tests/support/values.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace gemm8::test {
namespace {

// A binary float of 16 bits.
struct Format {
  int fraction_bits;
  int bias;

  constexpr uint32_t infinity() const { return (2 * bias + 1) << fraction_bits; }
};

constexpr Format format_of(gemm8_type type) {
  return type == GEMM8_BF16 ? Format{7, 127} : Format{10, 15};
}

double power_of_two(int exponent) { return std::bit_cast<double>(int64_t{exponent + 1023} << 52); }

// For magnitudes below 2^51.
int64_t round_to_even(double value) { return static_cast<int64_t>(value + 0x1.8p52 - 0x1.8p52); }

uint32_t encode_short_float(double value, Format format) {
  if (std::isnan(value)) return format.infinity() | 1U << (format.fraction_bits - 1);
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::fabs(value);
  const int exponent =
      std::max(static_cast<int>(std::bit_cast<int64_t>(magnitude) >> 52) - 1023, 1 - format.bias);
  if (exponent > format.bias) return sign | format.infinity();
  // The leading 1 of `steps` adds one to the exponent field, and so does a carry.
  const int64_t steps = round_to_even(magnitude * power_of_two(format.fraction_bits - exponent));
  return sign | (((exponent + format.bias - 1) << format.fraction_bits) + steps);
}

double decode_short_float(uint32_t bits, Format format) {
  const uint32_t rest = bits & 0x7FFF;
  const int field = std::max(static_cast<int>(rest >> format.fraction_bits), 1);
  const uint32_t steps = rest - ((field - 1) << format.fraction_bits);
  double magnitude = steps * power_of_two(field - format.bias - format.fraction_bits);
  if (rest >= format.infinity()) magnitude = rest == format.infinity() ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

uint32_t encode_integer(double value, double least, double most) {
  return std::isnan(value) ? 0 : round_to_even(std::clamp(value, least, most));
}

}  // namespace

const char* name_of(gemm8_type type) {
  constexpr const char* kNames[] = {"none", "u8", "s8", "s32", "f32", "bf16", "f16"};
  return kNames[type];
}

uint32_t encode(double value, gemm8_type type) {
  switch (type) {
    case GEMM8_U8:
    case GEMM8_S8:
      return encode_integer(value, least_of(type), most_of(type)) & 0xFF;
    case GEMM8_S32:
      return encode_integer(value, INT32_MIN, INT32_MAX);
    case GEMM8_F32:
      return std::isnan(value) ? 0x7FC00000 : std::bit_cast<uint32_t>(static_cast<float>(value));
    default:
      return encode_short_float(value, format_of(type));
  }
}

double decode(uint32_t bits, gemm8_type type) {
  switch (type) {
    case GEMM8_U8:
      return static_cast<uint8_t>(bits);
    case GEMM8_S8:
      return static_cast<int8_t>(bits);
    case GEMM8_S32:
      return static_cast<int32_t>(bits);
    case GEMM8_F32:
      return std::bit_cast<float>(bits);
    default:
      return decode_short_float(bits, format_of(type));
  }
}

void store(void* address, gemm8_type type, double value) {
  const uint32_t bits = encode(value, type);
  std::memcpy(address, &bits, size_of(type));
}

double load(const void* address, gemm8_type type) {
  uint32_t bits = 0;
  std::memcpy(&bits, address, size_of(type));
  return decode(bits, type);
}

std::vector<float> Random::reals(size_t count, float least, float most) {
  std::vector<float> values(count);
  for (float& value : values) value = real(least, most);
  return values;
}

}  // namespace gemm8::test
