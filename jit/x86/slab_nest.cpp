// Exact products on AVX2.
//
// vpmaddubsw saturates when two u8 x s8 products pass 16 bits, which cannot happen if the unsigned
// bytes are at most 128. So A is taken as s8, the instruction gets |a|, and a's sign goes to the
// weight. -128 has no negative, so the weight is complemented instead: |a| * ~b = a * b + a for
// a < 0, and the stray a's are summed once per row by whoever lays out A.
//
//   sign_flip   XORs the weights as it goes: 4 instructions for 32 products.
//   sign_table  needs 3, as the saturating sequence does. vpmaddwd applies the sign of the first a
//               in each pair for free. What is left is whether the second differs, so a quad of B
//               has only 4 variants. They are built once per slab, and a row picks one by address.
//
// Both read B as a memory operand from L1, a slab at a time, and pass each row's sums through a
// strip of scratch from one slab to the next.
#include "jit/x86/slab_nest.hpp"
#include "jit/x86/epilogue.hpp"

namespace gemm8::detail::jit {
namespace {

using namespace Xbyak::util;  // the register names
using namespace slabs;
using Xbyak::Ymm;

class SlabNest {
 public:
  SlabNest(Assembler& assembler, bool has_table)
      : as_(assembler), key_(as_.key), has_table_(has_table), tile_(make_tile(1, key_.vectors)) {}

  void emit() {
    as_.for_each_column([&] {
      start_strip();
      Label next_slab, last_slab;
      test_depth();
      as_.jz(last_slab, as_.T_NEAR);
      as_.L(next_slab);
      if (has_table()) switch_tables();
      as_.dec(slabs_left());
      as_.jz(last_slab, as_.T_NEAR);
      emit_inner_slab();
      as_.jmp(next_slab, as_.T_NEAR);
      as_.L(last_slab);
      aim_at_next_strip();
      as_.for_each_row(1, [&] {
        if (has_table()) prefetch_output(as_, kPrefetchRows);
        Label multiply, has_sums;
        if (has_table()) {
          test_depth();
          as_.jnz(multiply, as_.T_NEAR);
          for (const Accumulator& sum : tile_)
            as_.vmovups(Ymm(sum.reg), ptr[sums_ + sum.vector * 32]);
          as_.jmp(has_sums, as_.T_NEAR);
        }
        as_.L(multiply);
        multiply_row(true);
        as_.L(has_sums);
        next_row();
        emit_epilogue(as_, tile_, true);
      });
    });
  }

 private:
  static constexpr int kSlabBytes = kSlabQuads * kLineBytes;  // of one panel
  static constexpr int kSlabSteps = kSlabDepth / kSlabDepthStep;
  static constexpr int kFirstRowOffset = Assembler::kNestOffset + 64;
  static constexpr int kPrefetchSlabs = 2;
  static constexpr int kPrefetchRows = 8;  // of C, whose strip no hardware prefetcher follows
  static constexpr int kMiddle =
      kVariantBytes / 2;  // from here, one byte of offset reaches a variant

  bool has_table() const { return has_table_; }
  int row_bytes() const { return key_.vectors * as_.vector_bytes; }
  Address slabs_left() const { return qword[rsp + Assembler::kNestOffset]; }
  Address sums_stride() const { return qword[rsp + Assembler::kNestOffset + 8]; }
  Address next_table_end() const { return qword[rsp + Assembler::kNestOffset + 16]; }
  Address last_steps() const { return qword[rsp + Assembler::kNestOffset + 24]; }  // less one

  void test_depth() { as_.cmp(as_.arg(offsetof(KernelArgs, factors.depth)), 0); }

  // The first slab adds to the partial sums. Without those, it adds to one row that saves the
  // epilogue a step.
  void start_strip() {
    load_column_terms(as_, tile_);
    as_.lea(sums_, ptr[rsp + kFirstRowOffset]);
    for (const Accumulator& sum : tile_) as_.vmovups(ptr[sums_ + sum.vector * 32], Ymm(sum.reg));
    as_.point_at_panels(panels_);
    as_.mov(record_, as_.arg(offsetof(KernelArgs, factors.a.data)));
    as_.mov(rax, as_.arg(offsetof(KernelArgs, factors.depth)));
    as_.lea(rdx, ptr[rax - 1]);
    as_.and_(rdx, kSlabSteps - 1);
    as_.mov(last_steps(), rdx);
    as_.add(rax, kSlabSteps - 1);
    as_.shr(rax, std::countr_zero(unsigned{kSlabSteps}));
    as_.mov(slabs_left(), rax);
    as_.mov(rax, as_.arg(offsetof(KernelArgs, factors.partial.data)));
    as_.lea(rdx, ptr[rax + as_.column * 4]);
    as_.test(rax, rax);
    as_.cmovnz(sums_, rdx);
    as_.cmovnz(rax, as_.arg(offsetof(KernelArgs, factors.partial.row_stride)));
    as_.mov(sums_stride(), rax);
    if (!has_table()) return;

    as_.vmovups(first_pair_, as_.constant(0x0000FF00U));
    as_.vmovups(second_pair_, as_.constant(0xFF000000U));
    as_.mov(next_table_, as_.arg(offsetof(KernelArgs, factors.scratch)));
    as_.lea(table_, ptr[next_table_ + kTableBytes]);
    as_.mov(next_table_end(), table_);
  }

  // Adds the variants of one vector of a quad to the next table.
  void write_variants(int vector) {
    const Ymm weights = ymm8, variant = ymm9;
    const RegExp source = as_.panel_address(panels_, 0, vector);
    const RegExp target = next_table_ + vector * 32;
    if (vector % 2 == 0) as_.prefetcht0(ptr[source + kPrefetchSlabs * kSlabBytes]);
    as_.vmovups(weights, ptr[source]);
    if (key_.b_type == Type::u8) as_.vpxor(weights, weights, as_.constant(0x80808080U));
    as_.vmovups(ptr[target], weights);
    as_.vpxor(variant, weights, first_pair_);
    as_.vmovups(ptr[target + kVariantBytes], variant);
    as_.vpxor(weights, weights, second_pair_);
    as_.vmovups(ptr[target + 2 * kVariantBytes], weights);
    as_.vpxor(variant, variant, second_pair_);
    as_.vmovups(ptr[target + 3 * kVariantBytes], variant);
  }

  void next_quad_of_table() {
    as_.add(next_table_, kVariantCount * kVariantBytes);
    advance_panels(kLineBytes);
  }

  void jump_if_table_is_complete(const Label& target) {
    as_.cmp(next_table_, next_table_end());
    as_.je(target, as_.T_NEAR);
  }

  void switch_tables() {
    Label again, complete;
    as_.L(again);
    jump_if_table_is_complete(complete);
    for (int vector = 0; vector < key_.vectors; ++vector) write_variants(vector);
    next_quad_of_table();
    as_.jmp(again, as_.T_NEAR);
    as_.L(complete);
    as_.xchg(table_, next_table_);
    as_.sub(table_, kTableBytes);
    as_.lea(rax, ptr[next_table_ + kTableBytes]);
    as_.mov(next_table_end(), rax);
  }

  void advance_panels(int bytes) {
    for (int i = 0; i < as_.panel_count(); ++i) as_.add(panels_[i], bytes);
  }

  void point_at_strip(const Reg64& to) {
    as_.mov(to, as_.arg(offsetof(KernelArgs, factors.scratch)));
    as_.add(to, table_scratch_bytes(has_table()));
  }

  void emit_inner_slab() {
    const Reg64 strip = rcx;
    point_at_strip(strip);
    aim_at_next_strip();
    as_.for_each_row(1, [&] {
      // The first rows each write a quad of the next table, between their multiplies.
      Label plain, done;
      if (has_table()) {
        jump_if_table_is_complete(plain);
        multiply_row(false, true);
        next_quad_of_table();
        as_.jmp(done, as_.T_NEAR);
      }
      as_.L(plain);
      multiply_row(false);
      as_.L(done);
      next_row();
      for (const Accumulator& sum : tile_) as_.vmovups(ptr[strip + sum.vector * 32], Ymm(sum.reg));
      as_.add(strip, row_bytes());
    });
    point_at_strip(sums_);
    as_.mov(sums_stride(), row_bytes());
    if (!has_table()) advance_panels(kSlabBytes);
  }

  int lines_ahead() const { return key_.variant; }

  void aim_at_next_strip() {
    if (lines_ahead() == 0) return;
    as_.imul(ahead_, as_.arg(offsetof(KernelArgs, factors.panel_stride)), as_.panel_count());
  }

  void multiply_row(bool is_last_slab, bool extends_table = false) {
    Label done;
    const Ymm magnitudes = ymm12, signs = ymm13, flips = ymm11;
    if (!has_table()) as_.vmovups(signs, as_.constant(0x00010001U));
    for (int quad = 0; quad < kSlabQuads; ++quad) {
      if (is_last_slab && quad > 0 && quad * kQuad % kSlabDepthStep == 0) {
        as_.cmp(last_steps(), quad * kQuad / kSlabDepthStep);
        as_.jl(done, as_.T_NEAR);
      }
      as_.prefetch_panels(panels_, ahead_, lines_ahead(), quad, kSlabQuads);
      if (extends_table && quad < key_.vectors) write_variants(quad);
      const RegExp quad_of_a = record_ + quad * kQuad;
      const Reg64 variant = quad % 2 == 0 ? rax : rdx;
      as_.vpbroadcastd(magnitudes, ptr[quad_of_a]);
      if (has_table()) {
        as_.movzx(variant.cvt32(), byte[record_ + offsetof(TableRecord, variants) + quad]);
        // Intel's cores split an instruction with an indexed operand in two.
        as_.lea(variant,
                ptr[table_ + variant * 8 + quad * kVariantCount * kVariantBytes + kMiddle]);
        as_.vpbroadcastd(signs, ptr[quad_of_a + offsetof(TableRecord, signs)]);
      } else {
        as_.vpbroadcastd(flips, ptr[quad_of_a + offsetof(FlipRecord, flips)]);
      }
      const RegExp variant_of_b = variant - kMiddle;

      // Four vectors at a time, which Zen schedules better than one.
      const std::array temporaries{ymm8, ymm9, ymm14, ymm15};
      for (int first = 0; first < key_.vectors; first += 4) {
        const auto for_each = [&](auto&& emit) {
          for (int vector = first; vector < std::min<int>(first + 4, key_.vectors); ++vector) {
            emit(temporaries[vector - first], vector);
          }
        };
        if (has_table()) {
          for_each(
              [&](Ymm t, int v) { as_.vpmaddubsw(t, magnitudes, ptr[variant_of_b + v * 32]); });
        } else {
          for_each(
              [&](Ymm t, int v) { as_.vpxor(t, flips, ptr[as_.panel_address(panels_, quad, v)]); });
          for_each([&](Ymm t, int) { as_.vpmaddubsw(t, magnitudes, t); });
        }
        for_each([&](Ymm t, int) { as_.vpmaddwd(t, t, signs); });
        for_each([&](Ymm t, int v) {
          quad == 0 ? as_.vpaddd(Ymm(v), t, ptr[sums_ + v * 32]) : as_.vpaddd(Ymm(v), Ymm(v), t);
        });
      }
    }
    as_.L(done);
  }

  void next_row() {
    if (lines_ahead() > 0) as_.add(ahead_, lines_ahead() * kLineBytes);
    as_.add(record_, has_table() ? sizeof(TableRecord) : sizeof(FlipRecord));
    as_.add(sums_, sums_stride());
  }

  Assembler& as_;
  const KernelKey& key_;
  const bool has_table_;
  const Tile tile_;
  const Reg64 record_ = r8;
  const Reg64 sums_ = r9;  // of the slabs so far

  const std::array<Reg64, 4> panels_{r11, rsi, rbp, r14};
  const Reg64 table_ = r15;
  const Reg64 ahead_ = r15;       // without a table: from the panels to what is prefetched
  const Reg64 next_table_ = r10;  // where its next quad goes
  // Each complements the second weight of its pair.
  const Ymm first_pair_ = ymm10, second_pair_ = ymm11;
};

}  // namespace

void emit_sign_flip(Assembler& assembler) { SlabNest(assembler, false).emit(); }
void emit_sign_table(Assembler& assembler) { SlabNest(assembler, true).emit(); }

}  // namespace gemm8::detail::jit
