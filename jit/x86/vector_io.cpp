#include "jit/x86/vector_io.hpp"

#include "jit/x86/vector_math.hpp"
#include "src/epilogue/steps.hpp"

namespace gemm8::detail::jit {
namespace {

using Xbyak::Xmm;
using Xbyak::Ymm;

constexpr uint8_t kHalfToNearestEven = 0;

// In lanes of a ymm.
constexpr int kMiddle = 4;
constexpr int kLongestTail = 7;

}  // namespace

// Without mask registers a tail moves lane by lane. vmaskmovps would serve only 32-bit lanes, its
// stores are slow on AMD's cores, and under QEMU its loads fault on lanes that are masked off.
template <class Move>
void VectorIo::for_each_tail_lane(int first, int end, Move&& move) {
  Label done;
  for (int lane = first; lane < end; ++lane) {
    if (lane > first) {
      as_.cmp(as_.tail_lanes(), lane);
      as_.je(done, as_.T_NEAR);
    }
    move(lane);
  }
  as_.L(done);
}

template <class Short, class Long>
void VectorIo::by_tail_length(Short&& within_half, Long&& beyond_half) {
  Label beyond, done;
  as_.cmp(as_.tail_lanes(), kMiddle);
  as_.ja(beyond, as_.T_NEAR);
  within_half();
  as_.jmp(done, as_.T_NEAR);
  as_.L(beyond);
  beyond_half();
  as_.L(done);
}

void VectorIo::load_tail(int reg, const RegExp& address, Type type) {
  const Xmm narrow(reg);
  const auto insert = [&](int lane) {
    const Address value = as_.ptr[address + lane * size_of(type)];
    if (size_of(type) == 1) as_.vpinsrb(narrow, narrow, value, lane);
    if (size_of(type) == 2) as_.vpinsrw(narrow, narrow, value, lane);
    if (size_of(type) == 4) as_.vpinsrd(narrow, narrow, value, lane % kMiddle);
  };
  as_.zero(narrow);
  if (size_of(type) < 4) {
    for_each_tail_lane(0, kLongestTail, insert);
    return widen(Ymm(reg), narrow, type);
  }
  by_tail_length([&] { for_each_tail_lane(0, kMiddle, insert); },
                 [&] {
                   for_each_tail_lane(kMiddle, kLongestTail, insert);
                   as_.vinserti128(Ymm(reg), Ymm(reg), narrow, 1);
                   as_.vinserti128(Ymm(reg), Ymm(reg), as_.ptr[address], 0);
                 });
}

// From values that are already as narrow as `type`.
void VectorIo::store_tail(int reg, const RegExp& address, Type type) {
  const Xmm narrow(reg);
  const auto extract = [&](int lane) {
    const Address value = as_.ptr[address + lane * size_of(type)];
    if (size_of(type) == 1) as_.vpextrb(value, narrow, lane);
    if (size_of(type) == 2) as_.vpextrw(value, narrow, lane);
    if (size_of(type) == 4) as_.vpextrd(value, narrow, lane % kMiddle);
  };
  if (size_of(type) < 4) return for_each_tail_lane(0, kLongestTail, extract);
  by_tail_length([&] { for_each_tail_lane(0, kMiddle, extract); },
                 [&] {
                   as_.vmovups(as_.ptr[address], narrow);
                   as_.vextracti128(narrow, Ymm(reg), 1);
                   for_each_tail_lane(kMiddle, kLongestTail, extract);
                 });
}

void VectorIo::widen(const Vector& v, const Xbyak::Operand& source, Type type) {
  if (type == Type::u8) return as_.vpmovzxbd(v, source);
  if (type == Type::s8) return as_.vpmovsxbd(v, source);
  if (type == Type::f16) return as_.vcvtph2ps(v, source);
  if (type != Type::bf16) return as_.vmovups(v, source);
  as_.vpmovzxwd(v, source);
  as_.vpslld(as_.vec(v.getIdx()), as_.vec(v.getIdx()), 16);
}

void VectorIo::load(int reg, const RegExp& address, Type type, bool masked) {
  const Vector v = as_.vec(reg);
  if (!masked) return widen(v, as_.ptr[address], type);
  if (as_.has_mask_registers()) return widen(v | as_.tail_mask | as_.T_z, as_.ptr[address], type);
  load_tail(reg, address, type);
}

void VectorIo::broadcast(int reg, const RegExp& address, Type type) {
  if (size_of(type) == 4) return as_.vbroadcastss(as_.vec(reg), as_.ptr[address]);
  if (is_byte(type)) {
    as_.vpbroadcastb(Xmm(reg), as_.ptr[address]);
    return widen(as_.vec(reg), Xmm(reg), type);
  }
  const Vector narrow = as_.has_mask_registers() ? Vector(Ymm(reg)) : Xmm(reg);
  as_.vpbroadcastw(narrow, as_.ptr[address]);
  widen(as_.vec(reg), narrow, type);
}

// NaN is rare, and one comparison looks at two vectors.
void VectorIo::skip_unless_nan(std::span<const Accumulator> values, const Vector& t,
                               const Vector& u, Label& target) {
  // Each mask keeps the lanes that had no NaN so far. Several let the comparisons overlap.
  const std::array masks{as_.k2, as_.k3, as_.k4};
  const size_t pairs = (values.size() + 1) / 2;
  for (size_t i = 0; i < pairs; ++i) {
    const Vector first = as_.vec(values[2 * i].reg);
    const Vector second = as_.vec(values[std::min(2 * i + 1, values.size() - 1)].reg);
    if (as_.has_mask_registers()) {
      const Xbyak::Opmask mask = masks[i % masks.size()];
      const Xbyak::Opmask so_far = i < masks.size() ? as_.k0 : mask;  // k0 masks nothing
      as_.vcmpps(mask | so_far, first, second, VectorMath::kOrdered);
      continue;
    }
    as_.vcmpps(i == 0 ? t : u, first, second, VectorMath::kUnordered);
    if (i > 0) as_.vorps(t, t, u);
  }
  if (as_.has_mask_registers()) {
    for (size_t i = 1; i < std::min(pairs, masks.size()); ++i)
      as_.kandw(masks[0], masks[0], masks[i]);
    as_.kortestw(masks[0], masks[0]);
    return as_.jc(target, as_.T_NEAR);
  }
  as_.vtestps(t, t);
  as_.jz(target, as_.T_NEAR);
}

void VectorIo::replace_nan(std::span<const Accumulator> values, uint32_t bits, const Vector& t,
                           const Vector& u) {
  Label done;
  skip_unless_nan(values, t, u, done);
  as_.vmovups(u, as_.constant(bits));
  for (const Accumulator& value : values) {
    const Vector v = as_.vec(value.reg);
    if (as_.has_mask_registers()) {
      as_.vcmpps(as_.k2, v, v, VectorMath::kUnordered);
      as_.vmovups(v | as_.k2, u);
    } else {
      as_.vcmpps(t, v, v, VectorMath::kUnordered);
      as_.vblendvps(v, v, u, t);
    }
  }
  as_.L(done);
}

// vcvtps2dq gives INT_MIN for NaN and out of range. That is right for large negative values, and
// the saturating stores make it 0 in u8.
void VectorIo::to_integer(const Vector& v, Type type, const Vector& limit, const Vector& t) {
  if (type != Type::s32) {
    const bool zeroes_nan = type == Type::s8 && as_.has_mask_registers();
    if (zeroes_nan) as_.vcmpps(as_.k2, v, v, VectorMath::kOrdered);
    as_.vminps(v, limit, v);
    return as_.vcvtps2dq(zeroes_nan ? v | as_.k2 | as_.T_z : v, v);
  }
  if (as_.has_mask_registers()) {
    as_.vcmpps(as_.k2, v, limit, VectorMath::kGreaterOrEqual);
    as_.vcvtps2dq(v, v);
    return as_.vmovups(v | as_.k2, as_.constant(0x7FFFFFFFU));
  }
  as_.vcmpps(t, v, limit, VectorMath::kGreaterOrEqual);
  as_.vcvtps2dq(v, v);
  as_.vxorps(v, v, t);
}

// By hand, since vcvtneps2bf16 flushes denormals.
void VectorIo::to_bf16(const Vector& v, const Vector& t) {
  as_.vpsrld(t, v, 16);
  as_.vandps(t, t, as_.constant(1U));
  as_.vpaddd(v, v, as_.constant(0x7FFFU));
  as_.vpaddd(v, v, t);
  as_.vpsrld(v, v, 16);
}

void VectorIo::convert(std::span<const Accumulator> values, Type type, int temporary) {
  const Vector t = as_.vec(temporary), u = as_.vec(temporary + 1);
  const bool becomes_zero = type == Type::u8 || (type == Type::s8 && as_.has_mask_registers());
  if (!becomes_zero) replace_nan(values, is_integer(type) ? 0 : kStoredNan, t, u);
  if (is_integer(type)) {
    as_.vmovups(u, as_.constant(type == Type::u8 ? 255 : type == Type::s8 ? 127 : 0x1p31F));
    for (const Accumulator& value : values) to_integer(as_.vec(value.reg), type, u, t);
  } else if (type == Type::bf16) {
    for (const Accumulator& value : values) to_bf16(as_.vec(value.reg), t);
  }
}

void VectorIo::store_avx512(const Vector& v, const Address& address, Type type) {
  if (type == Type::s8) return as_.vpmovsdb(address, v);
  if (type == Type::bf16) return as_.vpmovdw(address, v);
  if (type == Type::f16) return as_.vcvtps2ph(address, v, kHalfToNearestEven);
  if (type != Type::u8) return as_.vmovups(address, v);
  as_.vpmaxsd(v, v, as_.constant(0U));
  as_.vpmovusdb(address, v);
}

void VectorIo::store_avx2(int reg, const RegExp& address, Type type, bool masked, int temporary) {
  const Xmm narrow(reg);
  if (type == Type::f16) {
    as_.vcvtps2ph(narrow, Ymm(reg), kHalfToNearestEven);
  } else if (size_of(type) < 4) {
    as_.vextracti128(Xmm(temporary), Ymm(reg), 1);
    if (type == Type::bf16) as_.vpackusdw(narrow, narrow, Xmm(temporary));
    if (is_byte(type)) as_.vpackssdw(narrow, narrow, Xmm(temporary));
    if (type == Type::u8) as_.vpackuswb(narrow, narrow, narrow);
    if (type == Type::s8) as_.vpacksswb(narrow, narrow, narrow);
  }
  if (masked) return store_tail(reg, address, type);
  if (is_byte(type)) return as_.vmovq(as_.ptr[address], narrow);
  as_.vmovups(as_.ptr[address], size_of(type) == 4 ? Vector(Ymm(reg)) : narrow);
}

// Two vectors of bf16 or two or four of bytes, as one. Packs work within 128 bits, so a permute
// follows.
void VectorIo::store_joined(std::span<const Accumulator> values, const RegExp& address, Type type,
                            int temporary) {
  const auto value = [&](int index) { return as_.vec(values[index].reg); };
  if (type == Type::bf16) {
    as_.vpackusdw(value(0), value(0), value(1));
  } else {
    as_.vpackssdw(value(0), value(0), value(1));
    const Vector rest = value(values.size() == 4 ? 2 : 0);
    if (values.size() == 4) as_.vpackssdw(rest, rest, value(3));
    if (type == Type::u8) as_.vpackuswb(value(0), value(0), rest);
    if (type == Type::s8) as_.vpacksswb(value(0), value(0), rest);
  }
  // Each 128 bits now hold `run` words from one source after another.
  const int run = size_of(type);
  const int words_of_source = as_.lanes / 4 * run;
  std::vector<uint32_t> order(as_.lanes);
  for (int word = 0; word < as_.lanes; ++word) {
    const int place = word % words_of_source;
    order[word] = place / run * 4 + word / words_of_source * run + place % run;
  }
  as_.vmovups(as_.vec(temporary), as_.constant(order));
  as_.vpermd(value(0), as_.vec(temporary), value(0));
  const bool is_whole = values.size() * size_of(type) == 4;
  as_.vmovups(as_.ptr[address], is_whole ? value(0) : as_.half_vec(values[0].reg));
}

void VectorIo::store(std::span<const Accumulator> values, const RegExp& row, Type type,
                     int temporary) {
  const size_t most_joined = type == Type::f16 ? 1 : 4 / size_of(type);
  while (!values.empty()) {
    const Accumulator& first = values.front();
    const RegExp address = row + first.vector * as_.lanes * size_of(type);
    const bool masked = as_.is_masked(first.vector);
    const size_t whole_vectors = values.size() - (as_.is_masked(values.back().vector) ? 1 : 0);
    const size_t done = std::bit_floor(std::clamp<size_t>(whole_vectors, 1, most_joined));
    if (done > 1) {
      store_joined(values.first(done), address, type, temporary);
    } else if (as_.has_mask_registers()) {
      const Address whole = as_.ptr[address];
      store_avx512(as_.vec(first.reg), masked ? whole | as_.tail_mask : whole, type);
    } else {
      store_avx2(first.reg, address, type, masked, temporary);
    }
    values = values.subspan(done);
  }
}

}  // namespace gemm8::detail::jit
