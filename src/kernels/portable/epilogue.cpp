#include "src/kernels/portable/epilogue.hpp"

#include <algorithm>

#include "src/base/scalar.hpp"
#include "src/base/vectorized.hpp"
#include "src/epilogue/steps.hpp"

namespace gemm8::detail {
namespace {

uint32_t without_other_nans(uint32_t bits) {
  return (bits & 0x7FFFFFFFU) > 0x7F800000U ? kStoredNan : bits;
}

uint16_t to_bf16(uint32_t bits) {
  bits = without_other_nans(bits);
  return (bits + 0x7FFFU + (bits >> 16 & 1)) >> 16;
}

uint16_t to_f16(uint32_t bits) {
  return fp16_ieee_from_fp32_value(std::bit_cast<float>(without_other_nans(bits)));
}

template <class Integer>
Integer to_integer(uint32_t bits) {
  using Limits = std::numeric_limits<Integer>;
  const auto value = std::bit_cast<float>(bits);
  const double number = std::isnan(value) ? 0.0F : std::nearbyint(value);
  return static_cast<Integer>(std::clamp<double>(number, Limits::min(), Limits::max()));
}

template <class Stored, class Convert>
void read_as(const OperandArg& operand, const RowPiece& piece, Lanes& lanes, Convert convert) {
  const std::byte* from =
      operand.data + piece.row * operand.row_stride + piece.column * operand.col_stride;
  Stored values[Lanes::kCount] = {};
  if (operand.col_stride == sizeof(Stored)) {
    std::memcpy(values, from, piece.count * sizeof(Stored));
  } else {
    for (int i = 0; i < piece.count; ++i) values[i] = load<Stored>(from + i * operand.col_stride);
  }
  for (int i = 0; i < Lanes::kCount; ++i)
    lanes.bits[i] = std::bit_cast<uint32_t>(convert(values[i]));
}

template <class Convert>
void write_as(const OperandArg& output, const RowPiece& piece, const Lanes& lanes,
              Convert convert) {
  auto* to = const_cast<std::byte*>(output.data) + piece.row * output.row_stride +
             piece.column * output.col_stride;
  decltype(convert(0)) values[Lanes::kCount];
  for (int i = 0; i < Lanes::kCount; ++i) values[i] = convert(lanes.bits[i]);
  if (output.col_stride == sizeof values[0]) {
    std::memcpy(to, values, piece.count * sizeof values[0]);
  } else {
    for (int i = 0; i < piece.count; ++i) store(to + i * output.col_stride, values[i]);
  }
}

void store_lanes(const Program& program, const OperandArg& output, const RowPiece& piece,
                 const Lanes& x) {
  const auto write = [&](auto convert) { write_as(output, piece, x, convert); };
  if (program.ends_as_integer()) return write([](uint32_t bits) { return bits; });
  switch (program.output.type) {
    case Type::u8:
      return write([](uint32_t bits) { return to_integer<uint8_t>(bits); });
    case Type::s8:
      return write([](uint32_t bits) { return to_integer<int8_t>(bits); });
    case Type::s32:
      return write([](uint32_t bits) { return to_integer<int32_t>(bits); });
    case Type::bf16:
      return write([](uint32_t bits) { return to_bf16(bits); });
    case Type::f16:
      return write([](uint32_t bits) { return to_f16(bits); });
    default:
      return write([](uint32_t bits) { return without_other_nans(bits); });
  }
}

}  // namespace

[[gnu::noinline]] void load_lanes(const OperandArg& operand, Type type, const RowPiece& piece,
                                  Lanes& lanes) {
  const auto widen = [](auto value) { return static_cast<int32_t>(value); };
  switch (type) {
    case Type::u8:
      return read_as<uint8_t>(operand, piece, lanes, widen);
    case Type::s8:
      return read_as<int8_t>(operand, piece, lanes, widen);
    case Type::bf16:
      return read_as<uint16_t>(operand, piece, lanes, from_bf16);
    case Type::f16:
      return read_as<uint16_t>(operand, piece, lanes, from_f16);
    default:
      return read_as<int32_t>(operand, piece, lanes, widen);
  }
}

void finish_lanes(const Program& program, int first_step, const OperandArg* operands,
                  const RowPiece& piece, Lanes& x) {
  vectorized([&] {
    PortableMath math;
    Lanes values[3], temporaries[kMostTemporaries];
    for (const Step& step : program.steps().subspan(first_step)) {
      for (int i = 0; i < 3; ++i) {
        const OperandKey& key = step.operands[i];
        if (!key) continue;
        load_lanes(operands[key.slot], key.type, piece, values[i]);
        if (is_integer(key.type) && !is_integer(step.op)) PortableMath::to_float(&values[i]);
      }
      apply_step(math, step, &x, {&values[0], &values[1], &values[2]},
                 {&temporaries[0], &temporaries[1], &temporaries[2]});
    }
    store_lanes(program, operands[program.output.slot], piece, x);
  });
}

}  // namespace gemm8::detail
