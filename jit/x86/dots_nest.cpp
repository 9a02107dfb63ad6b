#include "jit/x86/dots_nest.hpp"

#include "jit/x86/epilogue.hpp"

namespace gemm8::detail::jit {
namespace {

using namespace Xbyak::util;  // the register names
using Xbyak::Xmm;
using Xbyak::Ymm;

class DotsNest {
 public:
  DotsNest(Assembler& assembler, Type row_type, Type column_type)
      : as_(assembler),
        key_(as_.key),
        row_type_(row_type),
        column_type_(column_type),
        columns_(key_.variant),
        count_(key_.rows * columns_) {}

  void emit() {
    prepare_first_step();
    const auto emit_tile = [&] {
      multiply();
      for (int first = 0; first < count_; first += kGroup) store_totals(first);
    };
    // A tile of one row is only used where no other row would share its columns.
    if (key_.rows == 1) {
      as_.for_each_row(1, [&] {
        point_at_rows();
        for_each_tile_of_columns(emit_tile);
      });
    } else {
      for_each_tile_of_columns([&] {
        as_.for_each_row(key_.rows, [&] {
          point_at_rows();
          emit_tile();
        });
      });
    }
  }

 private:
  static constexpr uint8_t kUpperHalf = 0xEE;
  static constexpr int kGroup = 4;  // sums that are added up together

  bool is_widened() const { return key_.isa == Isa::avx2; }
  Ymm spare(int index) const { return as_.vec(count_ + index); }
  Ymm first_step_mask() const { return as_.vec(as_.register_count - 1); }
  static Address first_step_bytes() { return qword[rsp + Assembler::kNestOffset]; }
  static Address tile_stride() { return qword[rsp + Assembler::kNestOffset + 8]; }

  // The first step takes what whole steps leave over, and masks off the rest.
  void prepare_first_step() {
    const int step = dots_step_bytes(key_.isa);
    std::vector<uint32_t> ones_then_zeros(2 * static_cast<size_t>(as_.lanes));
    std::fill_n(ones_then_zeros.begin(), as_.lanes, ~0U);
    as_.mov(depth_, as_.arg(offsetof(KernelArgs, factors.depth)));
    as_.lea(k_, ptr[depth_ - 1]);
    as_.and_(k_, step - 1);
    as_.inc(k_);
    as_.mov(first_step_bytes(), k_);
    as_.neg(k_);
    as_.lea(rax, as_.constant(ones_then_zeros));
    as_.vmovups(first_step_mask(), ptr[rax + k_ * (as_.vector_bytes / step) + as_.vector_bytes]);
  }

  void point_at_rows() {
    for (int i = 0; i < key_.rows; ++i) {
      as_.point_at_row(a_rows_[i], offsetof(KernelArgs, factors.a), i);
    }
  }

  template <class Body>
  void for_each_tile_of_columns(Body&& body) {
    const Address end = as_.arg(offsetof(KernelArgs, column_end));
    Label point, next;
    as_.imul(rax, as_.arg(offsetof(KernelArgs, factors.panel_stride)), columns_);
    as_.mov(tile_stride(), rax);
    as_.mov(as_.column, as_.arg(offsetof(KernelArgs, column_begin)));
    as_.L(point);
    point_at_columns();
    as_.L(next);
    body();
    for (int j = 0; j < columns_; ++j) as_.add(b_columns_[j], tile_stride());
    as_.add(as_.column, columns_);
    as_.lea(rax, ptr[as_.column + columns_]);
    as_.cmp(rax, end);
    as_.jle(next, as_.T_NEAR);
    as_.cmp(as_.column, end);
    as_.jl(point, as_.T_NEAR);
  }

  // Past the last column, the last one is read again.
  void point_at_columns() {
    const Address stride = as_.arg(offsetof(KernelArgs, factors.panel_stride));
    as_.mov(b_columns_[0], as_.column);
    as_.imul(b_columns_[0], stride);
    as_.add(b_columns_[0], as_.arg(offsetof(KernelArgs, factors.b)));
    as_.mov(rax, as_.arg(offsetof(KernelArgs, column_end)));
    as_.sub(rax, as_.column);
    for (int j = 1; j < columns_; ++j) {
      as_.xor_(b_columns_[j], b_columns_[j]);
      as_.cmp(rax, j);
      as_.cmova(b_columns_[j], stride);
      as_.add(b_columns_[j], b_columns_[j - 1]);
    }
  }

  void multiply() {
    Label next, done;
    for (int i = 0; i < count_; ++i) as_.zero(as_.vec(i));
    multiply_step(true);
    as_.mov(k_, first_step_bytes());
    as_.cmp(k_, depth_);
    as_.je(done, as_.T_NEAR);
    as_.L(next);
    multiply_step(false);
    as_.add(k_, dots_step_bytes(key_.isa));
    as_.cmp(k_, depth_);
    as_.jne(next, as_.T_NEAR);
    as_.L(done);
  }

  void load(const Ymm& to, const Address& bytes, Type type) {
    if (!is_widened()) return as_.vmovups(to, bytes);
    type == Type::u8 ? as_.vpmovzxbw(to, bytes) : as_.vpmovsxbw(to, bytes);
  }

  void multiply_step(bool is_first) {
    const auto at = [&](const Reg64& start) { return is_first ? ptr[start] : ptr[start + k_]; };
    const Ymm a = spare(columns_);
    const bool multiplies_from_memory = key_.rows == 1 && !is_widened() && column_type_ == Type::s8;
    for (int j = 0; j < columns_ && !multiplies_from_memory; ++j) {
      load(spare(j), at(b_columns_[j]), column_type_);
    }
    for (int i = 0; i < key_.rows; ++i) {
      load(a, at(a_rows_[i]), row_type_);
      if (is_first) as_.vandps(a, a, first_step_mask());
      for (int j = 0; j < columns_; ++j) {
        const Ymm sums = as_.vec(i * columns_ + j);
        if (is_widened()) {
          as_.add_word_products(sums, a, spare(j), spare(columns_ + 1));
        } else if (multiplies_from_memory) {
          as_.add_byte_products(sums, a, at(b_columns_[j]));
        } else {
          row_type_ == Type::u8 ? as_.add_byte_products(sums, a, spare(j))
                                : as_.add_byte_products(sums, spare(j), a);
        }
      }
    }
  }

  // Two rounds of interleaving leave the four sums side by side in every 128 bits.
  void store_totals(int first) {
    const auto sum = [&](int index) { return as_.vec(std::min(first + index, count_ - 1)); };
    const Ymm left = spare(0), right = spare(1), t = spare(2);
    for (const int pair : {0, 2}) {
      const Ymm& both = pair == 0 ? left : right;
      as_.vpunpckhdq(t, sum(pair), sum(pair + 1));
      as_.vpunpckldq(both, sum(pair), sum(pair + 1));
      as_.vpaddd(both, both, t);
    }
    as_.vpunpckhqdq(t, left, right);
    as_.vpunpcklqdq(left, left, right);
    as_.vpaddd(left, left, t);
    // Only registers below 16 have the narrower instructions on every ISA.
    const int totals = first;
    const Xmm upper(totals + 1);
    if (as_.lanes == 16) as_.vshufi32x4(t, left, left, kUpperHalf);
    as_.lanes == 16 ? as_.vpaddd(as_.vec(totals), left, t) : as_.vmovaps(as_.vec(totals), left);
    as_.vextracti128(upper, Ymm(totals), 1);
    as_.vpaddd(Xmm(totals), Xmm(totals), upper);

    for (int index = 0; index < kGroup && first + index < count_; index += columns_) {
      as_.point_at_row(rax, operand_offset(kPartialSums), (first + index) / columns_);
      const Address to = ptr[rax + as_.column * 4];
      if (columns_ == 4) as_.vmovups(to, Xmm(totals));
      if (columns_ == 2) as_.vpextrq(to, Xmm(totals), index / 2);
      if (columns_ == 1) as_.vpextrd(to, Xmm(totals), index);
    }
  }

  Assembler& as_;
  const KernelKey& key_;
  const Type row_type_, column_type_;
  const int columns_;
  const int count_;  // of sums, in registers 0 and up
  const std::array<Reg64, kMostDotsRows> a_rows_{r8, r9, r10, r15};
  const std::array<Reg64, kMostDotsColumns> b_columns_{r11, rsi, rbp, r14};
  const Reg64 k_ = rcx, depth_ = rdx;
};

}  // namespace

void emit_dots(Assembler& assembler) {
  DotsNest(assembler, assembler.key.a_type, assembler.key.b_type).emit();
}
void emit_transposed_dots(Assembler& assembler) {
  DotsNest(assembler, assembler.key.b_type, assembler.key.a_type).emit();
}

}  // namespace gemm8::detail::jit
