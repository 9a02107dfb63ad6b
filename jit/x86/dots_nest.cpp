#include "jit/x86/dots_nest.hpp"

#include "jit/x86/epilogue.hpp"

namespace gemm8::detail::jit {
namespace {

using namespace Xbyak::util;  // the register names
using Xbyak::Xmm;
using Xbyak::Ymm;

class DotsNest {
 public:
  explicit DotsNest(Assembler& assembler)
      : as_(assembler), key_(as_.key), columns_(key_.variant), count_(key_.rows * columns_) {}

  void emit() {
    as_.loop(as_.column, offsetof(KernelArgs, column_begin), offsetof(KernelArgs, column_end),
             columns_, [&] {
               point_at_columns();
               as_.for_each_row(key_.rows, [&] {
                 multiply();
                 for (int first = 0; first < count_; first += kGroup) store_totals(first);
               });
             });
  }

 private:
  static constexpr uint8_t kUpperHalf = 0xEE;
  static constexpr int kGroup = 4;  // sums that are added up together

  bool is_widened() const { return key_.isa == Isa::avx2; }
  Ymm spare(int index) const { return as_.vec(count_ + index); }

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
    const int step = dots_step_bytes(key_.isa);
    const Address depth = as_.arg(offsetof(KernelArgs, factors.depth));
    Label next, done;
    for (int i = 0; i < key_.rows; ++i) {
      as_.point_at_row(a_rows_[i], offsetof(KernelArgs, factors.a), i);
    }
    for (int i = 0; i < count_; ++i) as_.zero(as_.vec(i));
    as_.xor_(k_, k_);
    as_.mov(rdx, as_.arg(offsetof(KernelArgs, factors.scratch)));
    multiply_step(true);
    as_.mov(rdx, depth);
    as_.lea(k_, ptr[rdx - 1]);
    as_.and_(k_, step - 1);
    as_.inc(k_);
    as_.cmp(k_, rdx);
    as_.je(done, as_.T_NEAR);
    as_.align(16);
    as_.L(next);
    multiply_step(false);
    as_.add(k_, step);
    as_.cmp(k_, rdx);
    as_.jne(next, as_.T_NEAR);
    as_.L(done);
  }

  void load(const Ymm& to, const Reg64& start, Type type) {
    const Address bytes = ptr[start + k_];
    if (!is_widened()) return as_.vmovups(to, bytes);
    type == Type::u8 ? as_.vpmovzxbw(to, bytes) : as_.vpmovsxbw(to, bytes);
  }

  void multiply_step(bool is_masked) {
    const Ymm a = spare(columns_);
    for (int j = 0; j < columns_; ++j) {
      load(spare(j), b_columns_[j], key_.b_type);
      if (is_masked) as_.vandps(spare(j), spare(j), ptr[rdx]);
    }
    for (int i = 0; i < key_.rows; ++i) {
      load(a, a_rows_[i], key_.a_type);
      for (int j = 0; j < columns_; ++j) {
        const Ymm sums = as_.vec(i * columns_ + j);
        if (is_widened()) {
          as_.add_word_products(sums, a, spare(j), spare(columns_ + 1));
        } else {
          key_.a_type == Type::u8 ? as_.add_byte_products(sums, a, spare(j))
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
  const int columns_;
  const int count_;  // of sums, in registers 0 and up
  const std::array<Reg64, kMostDotsRows> a_rows_{r8, r9, r10, r15};
  const std::array<Reg64, kMostDotsColumns> b_columns_{r11, rsi, rbp, r14};
  const Reg64 k_ = rcx;
};

}  // namespace

void emit_dots(Assembler& assembler) { DotsNest(assembler).emit(); }

}  // namespace gemm8::detail::jit
