// A validated call. Products, passes and convolutions all become one of these, and nothing below
// this point sees a descriptor or can meet a bad argument.
#pragma once

#include <bit>
#include <optional>

#include "src/base/fixed_vector.hpp"
#include "src/kernels/contract.hpp"
#include "src/problem/arguments.hpp"
#include "src/weights/packed.hpp"

namespace gemm8::detail {

// Places in Problem::operands and KernelArgs::operands. The post-ops' operands come between.
enum Slot : uint8_t {
  kC,
  kA,
  kB,
  kAZeroPoint,
  kBZeroPoint,
  kAScale,
  kBScale,
  kBias,
  kOffset,
  kNamedSlots,

  // Worked out block by block, for kernels alone.
  kPartialSums = kMaxOperands - 5,
  kRowTerms,       // what the AVX2 methods leave to be added
  kRowZeroPoints,  // of A as the kernel finds it
  kRowSums,        // of A less its zero point
  kColumnSums,     // of B
};

struct Operand : View {
  const char* name = nullptr;  // for messages; null if it is not the caller's memory
};
using Operands = FixedVector<Operand, kPartialSums>;

struct Batch {
  FixedVector<int64_t, GEMM8_MAX_BATCH_RANK> dims;
  int64_t count = 1;
};

// Along one axis of a convolution.
struct Window {
  int64_t input, output;
  int64_t taps, stride, dilation, pad;  // the pad before the first value
};

// A's rows are not in memory: each is the patch of input pixels under one output pixel.
struct Patches {
  Window vertical, horizontal;
  int64_t pixels;    // of the whole input
  int64_t channels;  // that one member of the batch reads
};

// A set of slots, which a loop visits in order.
class Slots {
 public:
  void add(int slot) { bits_ |= uint64_t{1} << slot; }
  bool has(int slot) const { return (bits_ >> slot & 1) != 0; }
  int count() const { return bits_ == 0 ? 0 : std::popcount(bits_); }
  bool operator==(const Slots&) const = default;

  Slots begin() const { return *this; }
  static Slots end() { return {}; }
  int operator*() const { return std::countr_zero(bits_); }
  void operator++() { bits_ &= bits_ - 1; }

 private:
  uint64_t bits_ = 0;
};

enum class Kind : uint8_t { product, depthwise, elementwise };

struct Problem {
  Problem() {
    for (int slot = 0; slot < kNamedSlots; ++slot) operands.push_back({});
  }

  Kind kind = Kind::product;
  int64_t m = 0, n = 0, k = 0;
  Operands operands;
  Program program;  // without the zero-point corrections, which depend on the method
  bool reads_c = false;
  bool accumulates = false;
  Quantization a_quantization;
  std::optional<Patches> patches;
  Batch batch;

  // If B is packed, kB has a type and batch strides but no data.
  const gemm8_packed* packed = nullptr;
  struct {
    bool scale, zero_point, bias;
  } from_packed{};

  // Sorts the operands into these sets, once they are final.
  void classify_operands();
  Slots callers;  // the inputs in the caller's memory
  Slots in_epilogue;
  Slots staged;  // kernels walk rows, so operands whose columns are not adjacent go through scratch
  bool may_be_wide = false;  // the zero points, the offsets or K could take a sum past 32 bits

  bool is_factor(int slot) const { return slot == kB || (slot == kA && kind != Kind::elementwise); }
  bool quantizes_a() const { return kind == Kind::product && !is_byte(operands[kA].type); }
  bool has_plain_rows() const {
    return !patches && !quantizes_a() && operands[kA].has_contiguous_rows();
  }
  // A packed B has no strides.
  bool b_has_a_unit_stride() const {
    return operands[kB].row_stride == 1 || operands[kB].col_stride == 1;
  }
  bool finds_a_scale() const { return a_quantization.range != GEMM8_RANGE_GIVEN; }
  bool has_a_zero_point() const {
    return operands[kAZeroPoint] || a_quantization.range == GEMM8_RANGE_ASYMMETRIC;
  }
  OperandKey key_of(int slot) const {
    return {static_cast<uint8_t>(slot), operands[slot].type, operands[slot].form};
  }

  struct Extent {
    int64_t rows, columns;
  };
  // Of an operand in one member of the batch, for a result with `rows` rows.
  Extent extent_of(int slot, int64_t rows) const {
    if (slot == kB) return {k, n};
    if (slot != kA || kind == Kind::elementwise) return {rows, n};
    return patches ? Extent{patches->pixels, patches->channels} : Extent{rows, k};
  }
};

// One product of a batch: the problem's operands, each at its own address.
class Member {
 public:
  explicit Member(const Problem& problem) : problem_(problem) {  // NOLINT(*-member-init)
    for (int slot = 0; slot < problem.operands.size(); ++slot)
      data[slot] = problem.operands[slot].data;
  }

  View operator[](int slot) const {
    View view = problem_.operands[slot];
    view.data = data[slot];
    return view;
  }

  std::array<const std::byte*, kPartialSums> data;
  const std::byte* panels = nullptr;  // both for a packed B
  const int32_t* column_sums = nullptr;

 private:
  const Problem& problem_;
};

}  // namespace gemm8::detail
