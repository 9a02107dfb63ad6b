// The registers hold the integer sums of a run: as many quads as share a sub-block's scale and, in
// 16 bits, cannot overflow. The sums of the span and the f32 results wait in scratch.
#include "jit/x86/span_nest.hpp"

#include "jit/x86/epilogue.hpp"

namespace gemm8::detail::jit {
namespace {

using namespace Xbyak::util;  // the register names

// Two products of whole bytes could saturate 16 bits, so AVX2 takes a byte's halves in turn.
enum class Part : uint8_t { whole, low_half, high_half };

struct Run {
  int first_quad, quads;
  int sub_block;  // in the slice
  Part part;
};

class SpanNest {
 public:
  explicit SpanNest(Assembler& assembler)
      : as_(assembler),
        key_(as_.key),
        format_(key_.groups),
        row_{format_, key_.isa == Isa::avx2},
        tile_(make_tile(key_.rows, key_.vectors)) {}

  void emit() {
    as_.mov(a_stride_, as_.arg(offsetof(KernelArgs, factors.a.row_stride)));
    as_.mov(b_stride_, as_.arg(offsetof(KernelArgs, factors.panel_stride)));
    as_.lea(b_stride_3_, ptr[b_stride_ + b_stride_ * 2]);
    as_.mov(scratch_, as_.arg(offsetof(KernelArgs, factors.scratch)));
    as_.for_each_column([&] { as_.for_each_row(key_.rows, [&] { emit_tile(); }); });
  }

 private:
  static constexpr int kPrefetchBytes = 2048;

  int spare(int index) const { return static_cast<int>(tile_.size()) + index; }
  Vector sums(const Accumulator& sum) const { return as_.vec(sum.reg); }
  Vector of_b(int vector) const { return as_.vec(spare(vector)); }
  Vector of_a() const { return as_.vec(spare(key_.vectors)); }
  Vector temporary() const { return as_.vec(spare(key_.vectors + 1)); }
  bool holds_mask() const { return spare(key_.vectors + 2) < as_.register_count; }
  Vector held_mask() const { return as_.vec(spare(key_.vectors + 2)); }
  uint32_t usual_mask() const {
    return format_.bits == 8 ? 0x0F0F0F0F : format_.low_plane().mask();
  }

  Address result(const Accumulator& sum) const {
    return ptr[scratch_ + sum.reg * as_.vector_bytes];
  }
  Address span_sums(const Accumulator& sum) const {
    return ptr[scratch_ + kSpanScratchBytes / 2 + sum.reg * as_.vector_bytes];
  }
  Address in_a(int row, int offset) const {
    const Reg64 start = a_[row / 3];
    return ptr[(row % 3 == 0 ? RegExp(start) : start + a_stride_ * (row % 3)) + offset];
  }
  // In an array at `offset` that has `size` bytes for each column.
  Address in_b(int vector, int offset, int size) const {
    const int panel = vector * as_.lanes / kPanelColumns;
    const RegExp start = panel == 0   ? RegExp(b_)
                         : panel == 3 ? b_ + b_stride_3_
                                      : b_ + b_stride_ * panel;
    return ptr[start + (offset + vector * as_.lanes % kPanelColumns * size)];
  }

  template <class Emit>
  void for_each_vector(Emit&& emit) {
    for (int vector = 0; vector < key_.vectors; ++vector) emit(vector);
  }
  // Calls emit(sum) for the tile, with the 32 bits at `offset` of the sum's row in all of of_a().
  template <class Emit>
  void with_each_row(int offset, Emit&& emit) {
    for (const Accumulator& sum : tile_) {
      if (sum.vector == 0) as_.vpbroadcastd(of_a(), in_a(sum.row, offset));
      emit(sum);
    }
  }

  void advance(int a_bytes, int b_bytes) {
    for (int i = 0; i * 3 < key_.rows; ++i) as_.add(a_[i], a_bytes);
    as_.add(b_, b_bytes);
  }

  void emit_tile() {
    as_.point_at_row(a_[0], offsetof(KernelArgs, factors.a));
    if (key_.rows > 3) as_.point_at_row(a_[1], offsetof(KernelArgs, factors.a), 3);
    as_.mov(b_, as_.column);
    as_.shr(b_, std::countr_zero(unsigned{kPanelColumns}));
    as_.imul(b_, b_stride_);
    as_.add(b_, as_.arg(offsetof(KernelArgs, factors.b)));
    start_results();
    if (holds_mask()) as_.vmovups(held_mask(), as_.constant(usual_mask()));
    Label next;
    as_.mov(spans_left_, as_.arg(offsetof(KernelArgs, factors.depth)));
    as_.L(next);
    sum_span();
    scale_span();
    if (format_.has_offsets) add_offsets();
    advance(row_.span_bytes() - a_passed(), format_.span_bytes() - b_passed());
    as_.dec(spans_left_);
    as_.jnz(next, as_.T_NEAR);
    for (const Accumulator& sum : tile_) as_.vmovups(sums(sum), result(sum));
    emit_epilogue(as_, tile_);
  }

  void start_results() {
    Label started;
    for (const Accumulator& sum : tile_) as_.zero(sums(sum));
    as_.cmp(as_.arg(offsetof(KernelArgs, factors.partial.data)), 0);
    as_.je(started, as_.T_NEAR);
    for (const Accumulator& sum : tile_) {
      if (sum.vector == 0) as_.point_at_row(rax, offsetof(KernelArgs, factors.partial), sum.row);
      as_.vmovups(sums(sum), ptr[rax + as_.column * 4 + sum.vector * as_.vector_bytes]);
    }
    as_.L(started);
    for (const Accumulator& sum : tile_) as_.vmovups(result(sum), sums(sum));
  }

  // How far into the span sum_span() leaves the pointers.
  bool loops() const { return format_.slices() > 1; }
  int a_passed() const { return loops() ? row_.scale_offset() : 0; }
  int b_passed() const { return loops() ? format_.scales_offset() : 0; }

  // The 16-bit sums are negated, because -32768 fits and the product of the least values is 32768.
  std::vector<Run> runs_of_slice() const {
    const int per_sub =
        (format_.sub_block != 0 ? format_.sub_block : format_.slice_depth()) / kQuad;
    const int z = format_.zero_point;
    const int most = row_.splits_bytes() ? 15 : std::max(z, format_.most_value() - z);
    int quads = per_sub;
    while (row_.sums_in_words && z == 0 && quads * 2 * 128 * most > INT16_MAX) quads /= 2;
    assert(!row_.sums_in_words || quads * 2 * 128 * most <= -INT16_MIN);
    std::vector<Run> runs;
    for (int first = 0; first < format_.slice_depth() / kQuad; first += quads) {
      if (row_.splits_bytes()) runs.push_back({first, quads, first / per_sub, Part::low_half});
      runs.push_back(
          {first, quads, first / per_sub, row_.splits_bytes() ? Part::high_half : Part::whole});
    }
    return runs;
  }

  // Leaves the sums of s * a * (T[q] - z) in the registers, without the spans' own zero points.
  void sum_span() {
    const bool is_one_run = !row_.sums_in_words && format_.sub_block == 0;
    const std::vector<Run> runs = runs_of_slice();
    Label next;
    if (is_one_run) start_sums(format_.zero_point != 0, row_.span_term_offset());
    if (loops() && !is_one_run) {
      as_.zero(temporary());
      for (const Accumulator& sum : tile_) as_.vmovups(span_sums(sum), temporary());
    }
    if (loops()) as_.mov(slices_left_, format_.slices());
    as_.L(next);
    prefetch(loops() ? format_.slice_bytes() : format_.span_bytes());
    for (const Run& run : runs) {
      const bool has_term = format_.zero_point != 0 && run.part != Part::low_half;
      if (!is_one_run) start_sums(has_term, row_.term_offset(run.sub_block));
      for (int i = 0; i < run.quads; ++i) multiply_quad(run.first_quad + i, run.part);
      if (is_one_run) continue;
      finish_run(run, loops() || &run != &runs.front(), loops() || &run != &runs.back());
    }
    if (!loops()) return;
    advance(row_.slice_bytes(), format_.slice_bytes());
    as_.dec(slices_left_);
    as_.jnz(next, as_.T_NEAR);
  }

  void prefetch(int bytes) {
    for (int vector = 0; vector < key_.vectors; vector += kPanelColumns / as_.lanes) {
      for (int offset = 0; offset < bytes; offset += kLineBytes) {
        as_.prefetcht0(in_b(vector, kPrefetchBytes + offset, 0));
      }
    }
  }

  void start_sums(bool has_term, int offset) {
    for (const Accumulator& sum : tile_) {
      if (!has_term) {
        as_.zero(sums(sum));
      } else if (sum.vector == 0) {
        as_.vpbroadcastd(sums(sum), in_a(sum.row, offset));
      } else {
        as_.vmovaps(sums(sum), as_.vec(sum.reg - sum.vector));
      }
    }
  }

  // to = (the bytes at `from`, moved down by `shift` bits) & mask.
  void extract(const Vector& to, const Address& from, int shift, uint32_t mask) {
    const bool is_held = holds_mask() && mask == usual_mask();
    if (is_held && shift == 0) return as_.vandps(to, held_mask(), from);
    as_.vmovups(to, from);
    if (shift > 0) as_.vpsrld(to, to, shift);
    if (shift < 0) as_.vpslld(to, to, -shift);
    if (is_held) return as_.vandps(to, to, held_mask());
    if (mask != UINT32_MAX) as_.vandps(to, to, as_.constant(mask));
  }

  Address table_of(Part part) {
    std::array<uint8_t, 16> values = values_of(format_.table);
    for (uint8_t& value : values) {
      value = part == Part::whole ? value : part == Part::low_half ? value & 15 : value >> 4;
    }
    const auto quarter = std::bit_cast<std::array<uint32_t, 4>>(values);
    std::vector<uint32_t> words(as_.lanes);
    for (size_t i = 0; i < words.size(); ++i) words[i] = quarter[i % quarter.size()];
    return as_.constant(words);
  }

  void decode(int vector, int quad, Part part) {
    const Plane low = format_.low_plane(), high = format_.high_plane();
    const Vector codes = of_b(vector);
    const Address line = in_b(vector, low.line_offset(quad), kQuad);
    if (format_.bits == 8 && part != Part::whole) {
      return extract(codes, line, part == Part::high_half ? 4 : 0, usual_mask());
    }
    extract(codes, line, low.shift(quad), low.mask());
    if (high.width > 0) {
      extract(temporary(), in_b(vector, high.line_offset(quad), kQuad),
              high.shift(quad) - high.first_bit, high.mask() << high.first_bit);
      as_.vorps(codes, codes, temporary());
    }
    if (format_.table != CodeTable::none) as_.vpshufb(codes, temporary(), codes);
  }

  void multiply_quad(int quad, Part part) {
    if (format_.table != CodeTable::none) as_.vmovups(temporary(), table_of(part));
    for_each_vector([&](int vector) { decode(vector, quad, part); });
    with_each_row(quad * kQuad, [&](const Accumulator& sum) {
      if (!row_.sums_in_words) return as_.add_byte_products(sums(sum), of_b(sum.vector), of_a());
      as_.vpmaddubsw(temporary(), of_b(sum.vector), of_a());
      as_.vpsubw(sums(sum), sums(sum), temporary());
    });
  }

  // What a run's sums are multiplied by: an s32, or for 16-bit sums its negative in both halves.
  void load_factor(int vector, const Run& run) {
    const Vector factor = of_b(vector);
    if (format_.sub_block == 0) {
      return as_.vmovups(factor,
                         as_.constant(run.part == Part::high_half ? 0xFFF0FFF0U : 0xFFFFFFFFU));
    }
    as_.vpmovsxbd(factor, in_b(vector, format_.sub_scales_offset(run.sub_block), 1));
    if (format_.shares_sub_bytes) as_.vandps(factor, factor, as_.constant(15U));
    if (!row_.sums_in_words) return;
    as_.vpslld(temporary(), factor, 16);
    as_.vpblendw(factor, factor, temporary(), 0xAA);
    as_.vpsignw(factor, factor, as_.constant(0xFFFFFFFFU));
  }

  void finish_run(const Run& run, bool adds, bool stores) {
    for_each_vector([&](int vector) { load_factor(vector, run); });
    for (const Accumulator& sum : tile_) {
      row_.sums_in_words ? as_.vpmaddwd(sums(sum), sums(sum), of_b(sum.vector))
                         : as_.vpmulld(sums(sum), sums(sum), of_b(sum.vector));
      if (adds) as_.vpaddd(sums(sum), sums(sum), span_sums(sum));
      if (stores) as_.vmovups(span_sums(sum), sums(sum));
    }
  }

  void load_scales(int vector, int offset) {
    const Vector to = of_b(vector);
    const Address from = in_b(vector, offset - b_passed(), format_.scale_size());
    if (format_.scale_type == ScaleType::f32) return as_.vmovups(to, from);
    if (format_.scale_type == ScaleType::f16) return as_.vcvtph2ps(to, from);
    if (format_.scale_type == ScaleType::bf16) {
      as_.vpmovzxwd(to, from);
      return as_.vpslld(to, to, 16);
    }
    // The two least powers are denormal, and only for them is (byte + 1) << 21 the greater.
    as_.vpmovzxbd(to, from);
    as_.vpaddd(temporary(), to, as_.constant(1U));
    as_.vpslld(temporary(), temporary(), 21);
    as_.vpsubd(to, to, as_.constant(1U));
    as_.vpslld(to, to, 23);
    as_.vpmaxsd(to, to, temporary());
  }

  void add_to_result(const Accumulator& sum, const Vector& factor) {
    as_.vfmadd213ps(sums(sum), factor, result(sum));
    as_.vmovups(result(sum), sums(sum));
  }

  // A sum of 256 values fits in the low half of its term, which vpmaddwd reads as an s16.
  void scale_span() {
    if (format_.has_zero_points) {
      for_each_vector([&](int vector) {
        as_.vpmovzxbd(of_b(vector), in_b(vector, format_.zero_points_offset() - b_passed(), 1));
      });
      with_each_row(row_.span_term_offset() - a_passed(), [&](const Accumulator& sum) {
        as_.vpmaddwd(temporary(), of_b(sum.vector), of_a());
        as_.vpsubd(sums(sum), sums(sum), temporary());
      });
    }
    for_each_vector([&](int vector) { load_scales(vector, format_.scales_offset()); });
    with_each_row(row_.scale_offset() - a_passed(), [&](const Accumulator& sum) {
      as_.vcvtdq2ps(sums(sum), sums(sum));
      as_.vmulps(temporary(), of_a(), of_b(sum.vector));
      add_to_result(sum, temporary());
    });
  }

  void add_offsets() {
    start_sums(format_.sub_block == 0, row_.span_term_offset() - a_passed());
    for (int slice = 0; slice < format_.slices(); ++slice) {
      for (int sub = 0; sub < format_.sub_blocks_per_slice(); ++sub) {
        const int offset = slice * format_.slice_bytes() + format_.sub_offsets_offset(sub);
        for_each_vector([&](int vector) {
          as_.vpmovzxbd(of_b(vector), in_b(vector, offset - b_passed(), 1));
          if (format_.shares_sub_bytes) as_.vpsrld(of_b(vector), of_b(vector), 4);
        });
        const int term = slice * row_.slice_bytes() + row_.term_offset(sub);
        with_each_row(term - a_passed(), [&](const Accumulator& sum) {
          as_.add_word_products(sums(sum), of_b(sum.vector), of_a(), temporary());
        });
      }
    }
    for_each_vector([&](int vector) { load_scales(vector, format_.offsets_offset()); });
    with_each_row(row_.scale_offset() - a_passed(), [&](const Accumulator& sum) {
      as_.vcvtdq2ps(sums(sum), sums(sum));
      as_.vmulps(sums(sum), sums(sum), of_a());
      add_to_result(sum, of_b(sum.vector));
    });
  }

  Assembler& as_;
  const KernelKey& key_;
  const GroupFormat format_;
  const SpanRow row_;
  const Tile tile_;
  const std::array<Reg64, 2> a_{r8, r10};  // rows 0 and 3
  const Reg64 a_stride_ = r9;
  const Reg64 b_ = r11, b_stride_ = r14, b_stride_3_ = rbp;
  const Reg64 scratch_ = rsi;
  const Reg64 spans_left_ = r15, slices_left_ = rcx;
};

}  // namespace

void emit_spans(Assembler& assembler) { SpanNest(assembler).emit(); }

}  // namespace gemm8::detail::jit
