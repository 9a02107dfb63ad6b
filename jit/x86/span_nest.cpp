// The registers hold the integer sums of a run: as many quads as share a sub-block's scale and, in
// 16 bits, cannot overflow. The sums of the link and the f32 results wait in scratch.
#include "jit/x86/span_nest.hpp"

#include "jit/x86/epilogue.hpp"
#include "src/base/span_row.hpp"

namespace gemm8::detail::jit {
namespace {

using namespace Xbyak::util;  // the register names

// Two products of whole bytes could saturate 16 bits, so AVX2 takes a byte's halves in turn.
enum class Part : uint8_t { whole, low_half, high_half };

struct Run {
  int first_quad, quads;  // in A's slice
  int term;               // the same
  Part part;
};

class SpanNest {
 public:
  explicit SpanNest(Assembler& assembler)
      : as_(assembler),
        key_(as_.key),
        format_(key_.groups),
        row_{format_, key_.isa == Isa::avx2},
        tile_(make_tile(key_.rows, key_.vectors)),
        all_sums_(make_tile(key_.rows + (format_.a_has_zero_points ? 1 : 0), key_.vectors)) {}

  void emit() {
    as_.mov(a_stride_, as_.arg(offsetof(KernelArgs, factors.a.row_stride)));
    as_.mov(b_stride_, as_.arg(offsetof(KernelArgs, factors.panel_stride)));
    as_.lea(b_stride_3_, ptr[b_stride_ + b_stride_ * 2]);
    as_.mov(scratch_, as_.arg(offsetof(KernelArgs, factors.scratch)));
    as_.imul(rax, b_stride_, as_.panel_count());
    as_.mov(tile_stride(), rax);
    as_.for_each_column([&] { as_.for_each_row(key_.rows, [&] { emit_tile(); }); });
  }

 private:
  static Address tile_stride() { return qword[rsp + Assembler::kNestOffset]; }

  int spare(int index) const { return static_cast<int>(all_sums_.size()) + index; }
  Vector sums(const Accumulator& sum) const { return as_.vec(sum.reg); }
  Vector of_b(int vector) const { return as_.vec(spare(vector)); }
  Vector of_a() const { return as_.vec(spare(key_.vectors)); }
  Vector temporary() const { return as_.vec(spare(key_.vectors + 1)); }
  bool holds_mask() const { return spare(key_.vectors + 2) < as_.register_count; }
  Vector held_mask() const { return as_.vec(spare(key_.vectors + 2)); }
  bool holds_high_mask() const {
    return format_.high_plane().width > 0 && spare(key_.vectors + 3) < as_.register_count;
  }
  Vector held_high_mask() const { return as_.vec(spare(key_.vectors + 3)); }
  uint32_t high_mask() const {
    return format_.high_plane().mask() << format_.high_plane().first_bit;
  }
  uint32_t usual_mask() const {
    return format_.bits == 8 ? 0x0F0F0F0F : format_.low_plane().mask();
  }

  Address result(const Accumulator& sum) const {
    return ptr[scratch_ + sum.reg * as_.vector_bytes];
  }
  Address link_sums(const Accumulator& sum) const {
    return ptr[scratch_ + kSpanScratchBytes / 2 + sum.reg * as_.vector_bytes];
  }
  Address in_a(int row, int offset) const {
    if (row == key_.rows) return in_a(0, row_.ones_offset() + offset);
    const Reg64 start = a_[row / 3];
    return ptr[(row % 3 == 0 ? RegExp(start) : start + a_stride_ * (row % 3)) + offset];
  }
  // In an array at `offset` from `base` that has `size` bytes for each column.
  Address in_panel(const Reg64& base, int vector, int offset, int size) const {
    const int panel = vector * as_.lanes / kPanelColumns;
    const RegExp start = panel == 0   ? RegExp(base)
                         : panel == 3 ? base + b_stride_3_
                                      : base + b_stride_ * panel;
    return ptr[start + (offset + vector * as_.lanes % kPanelColumns * size)];
  }
  Address in_slice(int vector, int offset, int size) const {
    return in_panel(slice_, vector, offset, size);
  }
  Address in_span(int vector, int offset, int size) const {
    return in_panel(span_, vector, offset, size);
  }

  template <class Emit>
  void for_each_vector(Emit&& emit) {
    for (int vector = 0; vector < key_.vectors; ++vector) emit(vector);
  }
  // Calls emit(sum) for each, with the 32 bits at `offset` of the sum's row in all of of_a().
  template <class Emit>
  void with_each_row(const Tile& tile, int offset, Emit&& emit) {
    for (const Accumulator& sum : tile) {
      if (sum.vector == 0) as_.vpbroadcastd(of_a(), in_a(sum.row, offset));
      emit(sum);
    }
  }
  template <class Emit>
  void repeat(const Reg64& counter, int count, Emit&& emit) {
    if (count == 1) return emit();
    Label next;
    as_.mov(counter, count);
    as_.L(next);
    emit();
    as_.dec(counter);
    as_.jnz(next, as_.T_NEAR);
  }

  void advance_a(int bytes) {
    for (int i = 0; i * 3 < key_.rows; ++i) as_.add(a_[i], bytes);
  }

  void emit_tile() {
    as_.point_at_row(a_[0], offsetof(KernelArgs, factors.a));
    if (key_.rows > 3) as_.point_at_row(a_[1], offsetof(KernelArgs, factors.a), 3);
    start_results();
    for (int row = 0; row < key_.rows; ++row) prefetch_output(as_, row);
    as_.mov(span_, as_.column);
    as_.shr(span_, std::countr_zero(unsigned{kPanelColumns}));
    as_.imul(span_, b_stride_);
    as_.add(span_, as_.arg(offsetof(KernelArgs, factors.b)));
    if (holds_mask()) as_.vmovups(held_mask(), as_.constant(usual_mask()));
    if (holds_high_mask()) as_.vmovups(held_high_mask(), as_.constant(high_mask()));
    Label next;
    as_.mov(spans_left_, as_.arg(offsetof(KernelArgs, factors.depth)));
    as_.L(next);
    add_span();
    as_.add(span_, format_.span_bytes());
    as_.dec(spans_left_);
    as_.jnz(next, as_.T_NEAR);
    for (const Accumulator& sum : tile_) as_.vmovups(sums(sum), result(sum));
    emit_epilogue(as_, tile_);
  }

  // Links that share a slice of B are unrolled. Others, and the slices of a link, are loops.
  void add_span() {
    const int depth = std::max(format_.link(), format_.slice_depth());
    as_.mov(slice_, span_);
    repeat(links_left_, format_.span() / depth, [&] {
      for (link_start_ = 0; link_start_ < depth; link_start_ += format_.link()) {
        sum_link();
        scale_link();
        if (format_.has_offsets) add_offsets();
        advance_a(row_.link_bytes() - a_passed());
      }
      if (!loops() && depth < format_.span()) as_.add(slice_, format_.slice_bytes());
    });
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

  // How far into the link sum_link() leaves the pointers.
  bool loops() const { return row_.slices() > 1; }
  int a_passed() const { return loops() ? row_.scale_offset() : 0; }
  int b_passed() const { return loops() ? row_.slices() * format_.slice_bytes() : 0; }

  // In B's slice, which has one or two.
  int sub_block_of(int term) const {
    return link_start_ + term * row_.term_depth() < format_.sub_block ? 0 : 1;
  }

  // With a z, sums in 16 bits are negated: -32768 fits, and the least values' product is 32768.
  bool negates() const { return row_.has_word_terms(); }

  std::vector<Run> runs_of_slice() const {
    const int per_term = row_.term_depth() / kQuad;
    const int z = format_.zero_point;
    const int most = row_.splits_bytes() ? 15 : std::max(z, format_.most_value() - z);
    int quads = per_term;
    while (row_.sums_in_words && z == 0 && quads * 2 * 128 * most > INT16_MAX) quads /= 2;
    assert(!row_.sums_in_words || quads * 2 * 128 * most <= -INT16_MIN);
    std::vector<Run> runs;
    for (int first = 0; first < row_.slice_depth() / kQuad; first += quads) {
      if (row_.splits_bytes()) runs.push_back({first, quads, first / per_term, Part::low_half});
      runs.push_back(
          {first, quads, first / per_term, row_.splits_bytes() ? Part::high_half : Part::whole});
    }
    return runs;
  }

  // Leaves the sums of s * a * (T[q] - z) in the registers, without the spans' own zero points.
  void sum_link() {
    const bool is_one_run = !row_.sums_in_words && format_.sub_block == 0;
    const std::vector<Run> runs = runs_of_slice();
    if (is_one_run) start_sums(format_.zero_point != 0, row_.link_term_offset());
    if (loops() && !is_one_run) {
      as_.zero(temporary());
      for (const Accumulator& sum : all_sums_) as_.vmovups(link_sums(sum), temporary());
    }
    repeat(slices_left_, row_.slices(), [&] {
      if (link_start_ == 0)
        prefetch(format_.slices() > 1 ? format_.slice_bytes() : format_.span_bytes());
      for (const Run& run : runs) {
        const bool has_term = format_.zero_point != 0 && run.part != Part::low_half;
        const bool overwrites = row_.sums_in_words && !negates();
        if (!is_one_run && !overwrites) start_sums(has_term, row_.term_offset(run.term));
        for (int i = 0; i < run.quads; ++i) {
          multiply_quad(run.first_quad + i, run.part, overwrites && i == 0);
        }
        if (is_one_run) continue;
        finish_run(run, loops() || &run != &runs.front(), loops() || &run != &runs.back());
      }
      if (!loops()) return;
      advance_a(row_.slice_bytes());
      as_.add(slice_, format_.slice_bytes());
    });
  }

  // The same place in the next tile's panels: a fixed distance along each panel would miss the
  // start of the next ones. Only into L2: on Zen 4, prefetching into L1 halves the rate from
  // memory.
  void prefetch(int bytes) {
    as_.add(slice_, tile_stride());
    for (int vector = 0; vector < key_.vectors; vector += kPanelColumns / as_.lanes) {
      for (int offset = 0; offset < bytes; offset += kLineBytes) {
        as_.prefetcht1(in_slice(vector, offset, 0));
      }
    }
    as_.sub(slice_, tile_stride());
  }

  void start_sums(bool has_term, int offset) {
    for (const Accumulator& sum : all_sums_) {
      if (!has_term) {
        as_.zero(sums(sum));
      } else if (sum.vector == 0) {
        as_.vpbroadcastd(sums(sum), in_a(sum.row, offset));
      } else {
        as_.vmovaps(sums(sum), as_.vec(sum.reg - sum.vector));
      }
    }
  }

  bool is_avx512() const { return as_.has_mask_registers(); }

  // to = the bytes at `from`, moved down by `shift` bits.
  void load_shifted(const Vector& to, const Address& from, int shift) {
    const bool takes_memory = is_avx512() && shift != 0;
    if (!takes_memory) as_.vmovups(to, from);
    const Xbyak::Operand& source = takes_memory ? static_cast<const Xbyak::Operand&>(from) : to;
    if (shift > 0) as_.vpsrld(to, source, shift);
    if (shift < 0) as_.vpslld(to, source, -shift);
  }

  // The same, and then & mask.
  void extract(const Vector& to, const Address& from, int shift, uint32_t mask) {
    const bool is_held = holds_mask() && mask == usual_mask();
    if (is_held && shift == 0) return as_.vandps(to, held_mask(), from);
    load_shifted(to, from, shift);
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

  // Makes the two's complement bytes of plain panels unsigned.
  void add_zero_point(const Vector& codes, Part part) {
    if (format_.has_scales() || format_.zero_point == 0 || part == Part::low_half) return;
    as_.vxorps(codes, codes, as_.constant(part == Part::whole ? 0x80808080U : 0x08080808U));
  }

  void decode(int vector, int quad, Part part) {
    const Plane low = format_.low_plane(), high = format_.high_plane();
    const Vector codes = of_b(vector);
    const Address line = in_slice(vector, low.line_offset(quad), kQuad);
    if (format_.bits == 8 && part != Part::whole) {
      extract(codes, line, part == Part::high_half ? 4 : 0, usual_mask());
    } else {
      extract(codes, line, low.shift(quad), low.mask());
    }
    add_zero_point(codes, part);
    if (high.width > 0) {
      constexpr uint8_t kFirstOrBothOthers = 0xF8;
      load_shifted(temporary(), in_slice(vector, high.line_offset(quad), kQuad),
                   high.shift(quad) - high.first_bit);
      const Address in_memory = as_.constant(high_mask());
      const Vector held = holds_high_mask() ? held_high_mask() : temporary();
      const Xbyak::Operand& mask =
          holds_high_mask() ? static_cast<const Xbyak::Operand&>(held) : in_memory;
      if (is_avx512()) return as_.vpternlogd(codes, temporary(), mask, kFirstOrBothOthers);
      as_.vandps(temporary(), temporary(), mask);
      as_.vorps(codes, codes, temporary());
    }
    if (format_.table != CodeTable::none) as_.vpshufb(codes, temporary(), codes);
  }

  void multiply_quad(int quad, Part part, bool overwrites) {
    if (format_.table != CodeTable::none) as_.vmovups(temporary(), table_of(part));
    for_each_vector([&](int vector) { decode(vector, link_start_ / kQuad + quad, part); });
    with_each_row(all_sums_, quad * kQuad, [&](const Accumulator& sum) {
      if (!row_.sums_in_words) return as_.add_byte_products(sums(sum), of_b(sum.vector), of_a());
      if (overwrites) return as_.vpmaddubsw(sums(sum), of_b(sum.vector), of_a());
      as_.vpmaddubsw(temporary(), of_b(sum.vector), of_a());
      negates() ? as_.vpsubw(sums(sum), sums(sum), temporary())
                : as_.vpaddw(sums(sum), sums(sum), temporary());
    });
  }

  // What a run's sums are multiplied by: an s32, or for 16-bit sums an s16 in both halves.
  void load_factor(int vector, const Run& run) {
    const Vector factor = of_b(vector);
    if (format_.sub_block == 0) {
      const int value = (run.part == Part::high_half ? 16 : 1) * (negates() ? -1 : 1);
      return as_.vmovups(factor, as_.constant(0x00010001U * static_cast<uint16_t>(value)));
    }
    as_.vpmovsxbd(factor, in_slice(vector, format_.sub_scales_offset(sub_block_of(run.term)), 1));
    if (format_.shares_sub_bytes) as_.vandps(factor, factor, as_.constant(15U));
    if (!row_.sums_in_words) return;
    const std::vector<uint32_t> low_halves{0x01000100, 0x05040504, 0x09080908, 0x0D0C0D0C,
                                           0x01000100, 0x05040504, 0x09080908, 0x0D0C0D0C};
    as_.vpshufb(factor, factor, as_.constant(low_halves));
    if (negates()) as_.vpsignw(factor, factor, as_.constant(0xFFFFFFFFU));
  }

  void finish_run(const Run& run, bool adds, bool stores) {
    for_each_vector([&](int vector) { load_factor(vector, run); });
    for (const Accumulator& sum : all_sums_) {
      row_.sums_in_words ? as_.vpmaddwd(sums(sum), sums(sum), of_b(sum.vector))
                         : as_.vpmulld(sums(sum), sums(sum), of_b(sum.vector));
      if (adds) as_.vpaddd(sums(sum), sums(sum), link_sums(sum));
      if (stores) as_.vmovups(link_sums(sum), sums(sum));
    }
  }

  void load_scales(int vector, int offset) {
    const Vector to = of_b(vector);
    const Address from = in_span(vector, offset, format_.scale_size());
    if (format_.scale_type == ScaleType::none) return as_.vmovups(to, as_.constant(1.0F));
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

  // Takes za times the sums of the row of ones from those of each other row.
  void subtract_zero_points() {
    if (!format_.a_has_zero_points) return;
    with_each_row(tile_, row_.zero_point_offset() - a_passed(), [&](const Accumulator& sum) {
      as_.vpmulld(temporary(), sums(all_sums_[tile_.size() + sum.vector]), of_a());
      as_.vpsubd(sums(sum), sums(sum), temporary());
    });
  }

  // A sum of 256 values fits in the low half of its term, which vpmaddwd reads as an s16.
  void scale_link() {
    if (format_.has_zero_points) {
      for_each_vector([&](int vector) {
        as_.vpmovzxbd(of_b(vector), in_span(vector, format_.zero_points_offset(), 1));
      });
      with_each_row(all_sums_, row_.link_term_offset() - a_passed(), [&](const Accumulator& sum) {
        as_.vpmaddwd(temporary(), of_b(sum.vector), of_a());
        as_.vpsubd(sums(sum), sums(sum), temporary());
      });
    }
    subtract_zero_points();
    for_each_vector([&](int vector) { load_scales(vector, format_.scales_offset()); });
    with_each_row(tile_, row_.scale_offset() - a_passed(), [&](const Accumulator& sum) {
      as_.vcvtdq2ps(sums(sum), sums(sum));
      as_.vmulps(temporary(), of_a(), of_b(sum.vector));
      add_to_result(sum, temporary());
    });
  }

  // The t that goes with a term of the link.
  void load_sub_offsets(const Vector& to, int vector, int term) {
    const int slice = term * row_.term_depth() / kMostSliceDepth;
    const int offset =
        slice * format_.slice_bytes() +
        format_.sub_offsets_offset(sub_block_of(term - slice * row_.terms_per_slice()));
    as_.vpmovzxbd(to, in_slice(vector, offset - b_passed(), 1));
    if (format_.shares_sub_bytes) as_.vpsrld(to, to, 4);
  }

  void add_offsets() {
    start_sums(format_.sub_block == 0, row_.link_term_offset() - a_passed());
    for (int term = 0; format_.sub_block != 0 && term < row_.terms(); term += 2) {
      for_each_vector([&](int vector) {
        load_sub_offsets(of_b(vector), vector, term);
        if (!row_.pairs_terms()) return;
        load_sub_offsets(temporary(), vector, term + 1);
        as_.vpslld(temporary(), temporary(), 16);
        as_.vorps(of_b(vector), of_b(vector), temporary());
      });
      with_each_row(all_sums_, row_.offset_of_term(term) - a_passed(), [&](const Accumulator& sum) {
        as_.add_word_products(sums(sum), of_b(sum.vector), of_a(), temporary());
      });
    }
    subtract_zero_points();
    for_each_vector([&](int vector) { load_scales(vector, format_.offsets_offset()); });
    with_each_row(tile_, row_.scale_offset() - a_passed(), [&](const Accumulator& sum) {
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
  const Tile all_sums_;                    // with the row of ones below, if there is one
  int link_start_ = 0;                     // in B's slice, of the link that is being written
  const std::array<Reg64, 2> a_{r8, r10};  // rows 0 and 3
  const Reg64 a_stride_ = r9;
  const Reg64 span_ = rdx, slice_ = r11, b_stride_ = r14, b_stride_3_ = rbp;
  const Reg64 scratch_ = rsi;
  const Reg64 spans_left_ = r15, links_left_ = rax, slices_left_ = rcx;
};

}  // namespace

void emit_spans(Assembler& assembler) { SpanNest(assembler).emit(); }

}  // namespace gemm8::detail::jit
