// The kernels here differ in the dot step, which multiplies four bytes of each row with one line of
// B, and in how they find the rows.
#include "jit/x86/tile_nest.hpp"

#include <cassert>
#include <climits>

#include "jit/x86/epilogue.hpp"

namespace gemm8::detail::jit {
namespace {

using namespace Xbyak::util;  // the register names

enum class DotStep { bytes, mirrored_bytes, words };

// Three rows to a register, since an address can add the stride once or twice.
struct StridedRows {
  std::array<Reg64, 3> starts;  // of rows 0, 3 and 6
  Reg64 stride;

  RegExp at(int row) const {
    return row % 3 == 0 ? RegExp(starts[row / 3]) : starts[row / 3] + stride * (row % 3);
  }
};

class TileNest {
 public:
  TileNest(Assembler& assembler, DotStep step)
      : as_(assembler),
        key_(as_.key),
        variant_(std::bit_cast<TileVariant>(key_.variant)),
        step_(step),
        tile_(make_tile(key_.rows, key_.vectors)) {}

  void emit() {
    assert(key_.rows <= most_tile_rows(as_.panel_count()));
    assert(!has_parts() || key_.vectors == 1);
    if (prefetches_ahead()) find_prefetch_lag();
    if (!is_segmented()) {
      as_.mov(rows_.stride, as_.arg(offsetof(KernelArgs, factors.a.row_stride)));
      as_.imul(rax, as_.arg(offsetof(KernelArgs, factors.missing)), CHAR_BIT);
      as_.vmovq(xmm0, rax);
      as_.vmovups(missing_bits(), xmm0);
    }
    const auto emit_tile = [&] {
      as_.point_at_panels(panels_);
      start_accumulators();
      for (int i = 0; variant_.prefetches_c && i < key_.rows; ++i) prefetch_output(as_, i);
      is_segmented() ? multiply_segments() : multiply_rows();
      if (has_parts()) put_columns_in_order();
      join_sets();
      emit_epilogue(as_, tile_);
    };
    if (variant_.goes_along_rows) {
      as_.for_each_row(key_.rows, [&] { as_.for_each_column(emit_tile); });
    } else {
      as_.for_each_column([&] {
        if (prefetches_ahead()) aim_prefetches();
        as_.for_each_row(key_.rows, emit_tile);
      });
    }
  }

 private:
  static constexpr int kUnroll = 4;
  static constexpr int kPrefetchLines = 16;

  bool is_mirror() const { return step_ == DotStep::mirrored_bytes; }
  bool is_segmented() const { return variant_.row_form != RowForm::strided; }
  bool has_parts() const { return variant_.row_form >= RowForm::parts_of_4; }
  int steps_per_part() const { return variant_.row_form == RowForm::parts_of_8 ? 2 : 1; }
  bool prefetches_ahead() const { return variant_.prefetch >= Prefetch::next_strip; }
  static Address local(int index) { return qword[rsp + Assembler::kNestOffset + 8 * index]; }

  static Address missing_bits() { return xword[rsp + Assembler::kNestOffset]; }

  // The prefetches run at a distance from the panels' pointers, which starts as that to the part of
  // B that comes next. They go at the pace that covers it once in all the tiles, so each round of
  // the loop shortens the distance by a lag.
  static Address prefetch_distance() { return local(2); }
  static Address prefetch_lag() { return local(3); }

  // For each panel, in a round.
  int lines_ahead() const { return variant_.has_few_tiles ? kUnroll : kUnroll / kPrefetchingTiles; }

  void find_prefetch_lag() {
    constexpr int kRoundBytes = kUnroll * kLineBytes;
    as_.mov(rcx, as_.arg(offsetof(KernelArgs, row_end)));
    as_.sub(rcx, as_.arg(offsetof(KernelArgs, row_begin)));
    as_.mov(eax, kRoundBytes * key_.rows);
    as_.xor_(edx, edx);
    as_.div(ecx);
    as_.mov(ecx, lines_ahead() * kLineBytes);
    as_.cmp(eax, ecx);
    as_.cmova(eax, ecx);
    as_.sub(rax, kRoundBytes);
    as_.mov(prefetch_lag(), rax);
  }

  void aim_prefetches() {
    variant_.prefetch == Prefetch::onward
        ? as_.imul(rax, as_.arg(offsetof(KernelArgs, factors.depth)), kLineBytes)
        : as_.imul(rax, as_.arg(offsetof(KernelArgs, factors.panel_stride)), as_.panel_count());
    as_.mov(prefetch_distance(), rax);
  }

  // A dot product must wait for the last one on its register. So a small tile has several sets of
  // sums, which the steps take in turns. With parts, each step has its own order of lanes.
  int set_count() const {
    if (has_parts()) return steps_per_part();
    return step_ != DotStep::bytes || tile_.size() > 6 ? 1 : tile_.size() > 2 ? 2 : kUnroll;
  }
  int first_free() const { return static_cast<int>(tile_.size()) * set_count(); }
  Vector accumulator(int row, int vector, int step = 0) const {
    return as_.vec((step % set_count() * key_.rows + row) * key_.vectors + vector);
  }

  void put_columns_in_order() {
    const Vector order = as_.vec(first_free());
    for (int step = 0; step < set_count(); ++step) {
      std::vector<uint32_t> lanes(as_.lanes);
      for (int column = 0; column < as_.lanes; ++column)
        lanes[column] = lane_of(column, step, as_.lanes);
      as_.vmovups(order, as_.constant(lanes));
      for (int row = 0; row < key_.rows; ++row) {
        const Xbyak::Ymm sums = as_.vec(accumulator(row, 0, step).getIdx());
        as_.vpermd(sums, as_.vec(order.getIdx()), sums);
      }
    }
  }

  void join_sets() {
    const auto size = static_cast<int>(tile_.size());
    for (int reg = size; reg < first_free(); ++reg) {
      as_.vpaddd(as_.vec(reg % size), as_.vec(reg % size), as_.vec(reg));
    }
  }

  void start_accumulators() {
    Label started;
    for (const Accumulator& sum : tile_) {
      is_mirror() ? as_.vmovups(as_.vec(sum.reg), ptr[as_.panel_address(panels_, 0, sum.vector)])
                  : as_.zero(as_.vec(sum.reg));
    }
    for (int reg = static_cast<int>(tile_.size()); reg < first_free(); ++reg)
      as_.zero(as_.vec(reg));
    if (is_mirror()) as_.vmovups(ones_, as_.constant(0x00010001U));
    as_.cmp(as_.arg(offsetof(KernelArgs, factors.partial.data)), 0);
    as_.je(started, as_.T_NEAR);
    for (const Accumulator& sum : tile_) {
      if (sum.vector == 0) as_.point_at_row(rax, offsetof(KernelArgs, factors.partial), sum.row);
      as_.vpaddd(as_.vec(sum.reg), as_.vec(sum.reg),
                 ptr[rax + as_.column * 4 + sum.vector * as_.vector_bytes]);
    }
    as_.L(started);
  }

  void multiply_rows() {
    for (int i = 0; i * 3 < key_.rows; ++i)
      as_.point_at_row(rows_.starts[i], offsetof(KernelArgs, factors.a), i * 3);
    const Address depth = as_.arg(offsetof(KernelArgs, factors.depth));
    const Reg64 missing = rcx;
    Label done;
    as_.mov(missing, as_.arg(offsetof(KernelArgs, factors.missing)));
    as_.mov(r15, depth);
    as_.cmp(missing, 1);
    as_.adc(r15, -1);  // less the last step, if it lacks anything
    if (prefetches_ahead()) as_.mov(ahead_, prefetch_distance());
    emit_depth_loop(r15);
    if (prefetches_ahead()) {  // the next tile's panels start over
      as_.imul(rax, depth, kLineBytes);
      as_.add(rax, ahead_);
      as_.mov(prefetch_distance(), rax);
    }
    as_.test(missing, missing);
    as_.jz(done, as_.T_NEAR);
    multiply_last_bytes(missing);
    as_.L(done);
  }

  // Reads the four bytes that end with the row, and shifts out those that are done already.
  void multiply_last_bytes(const Reg64& missing) {
    for (int i = 0; i * 3 < key_.rows; ++i) as_.sub(rows_.starts[i], missing);
    multiply_step(0, true);
  }

  // Each row takes a register, so the loops borrow those of the tile's row and column.
  void multiply_segments() {
    const Address saved_row = local(0), saved_column = local(1), table_end = local(2);
    const Reg64 segment = as_.column;
    Label next;
    as_.mov(rax, as_.arg(offsetof(KernelArgs, factors.a.data)));
    for (int i = 0; i < key_.rows; ++i) as_.mov(row_pointers_[i], ptr[rax + as_.row * 8 + i * 8]);
    as_.mov(saved_row, as_.row);
    as_.mov(saved_column, as_.column);
    as_.mov(segment, as_.arg(offsetof(KernelArgs, factors.segments)));
    as_.mov(rax, as_.arg(offsetof(KernelArgs, factors.segment_count)));
    as_.lea(rax, ptr[segment + rax * 8]);
    as_.mov(table_end, rax);
    as_.L(next);
    as_.mov(offset_, ptr[segment]);
    if (has_parts()) {
      is_mirror() ? multiply_step(0) : multiply_parts();
      advance(steps_per_part());
    } else {
      as_.mov(as_.row, as_.arg(offsetof(KernelArgs, factors.depth)));
      emit_depth_loop(as_.row);
    }
    as_.add(segment, 8);
    as_.cmp(segment, table_end);
    as_.jne(next, as_.T_NEAR);
    as_.mov(as_.row, saved_row);
    as_.mov(as_.column, saved_column);
  }

  void emit_depth_loop(const Reg64& steps_left) {
    for (const int unroll : {kUnroll, 1}) {
      Label top, done;
      as_.sub(steps_left, unroll);
      as_.jl(done, as_.T_NEAR);
      as_.align(16);
      as_.L(top);
      for (int step = 0; step < unroll; ++step) {
        multiply_step(step);
        if (prefetches_ahead() && unroll > 1) {
          as_.prefetch_panels(panels_, ahead_, lines_ahead(), step, kUnroll);
        }
      }
      if (prefetches_ahead() && unroll > 1) as_.add(ahead_, prefetch_lag());
      advance(unroll);
      as_.sub(steps_left, unroll);
      as_.jge(top, as_.T_NEAR);
      as_.L(done);
      if (unroll > 1) as_.add(steps_left, unroll);
    }
  }

  void multiply_step(int step, bool is_last_bytes = false) {
    is_mirror() ? multiply_mirrored_quad(step, is_last_bytes) : multiply_quad(step, is_last_bytes);
  }

  void advance(int steps) {
    if (is_segmented()) as_.add(offset_, steps * kQuad);
    for (int i = 0; !is_segmented() && i * 3 < key_.rows; ++i)
      as_.add(rows_.starts[i], steps * kQuad);
    const int b_bytes = is_mirror() ? 2 * kLineBytes : kLineBytes;
    for (int i = 0; i < as_.panel_count(); ++i) as_.add(panels_[i], steps * b_bytes);
  }

  void dot(const Vector& sums, int a, int b) {
    if (step_ == DotStep::words) return as_.add_word_products(sums, as_.vec(a), as_.vec(b), ymm15);
    if (key_.a_type == Type::s8) std::swap(a, b);
    as_.add_byte_products(sums, as_.vec(a), as_.vec(b));
  }

  void load_quad(const Vector& to, int row, int step, bool is_last_bytes) {
    const RegExp start = is_segmented() ? row_pointers_[row] + offset_ : rows_.at(row);
    if (has_parts()) {
      return to.isZMM() ? as_.vbroadcasti32x4(as_.vec(to.getIdx()), ptr[start])
                        : as_.vpbroadcastq(to, ptr[start]);
    }
    as_.vpbroadcastd(to, ptr[start + step * kQuad]);
    if (is_last_bytes) as_.vpsrld(to, to, missing_bits());
  }

  // The shorter side of the tile is held in registers, and the longer one streams past it.
  void multiply_quad(int step, bool is_last_bytes) {
    const auto load_a = [&](int reg, int row) {
      load_quad(as_.vec(reg), row, step, is_last_bytes);
    };
    const auto load_b = [&](int reg, int vector) {
      as_.vmovups(as_.vec(reg), ptr[as_.panel_address(panels_, step, vector)]);
      // A single panel is bound by loads, and the hardware follows its one stream.
      if (key_.vectors == 1 || vector * as_.lanes % kPanelColumns != 0) return;
      const Address ahead = ptr[as_.panel_address(panels_, step + kPrefetchLines, vector)];
      if (variant_.prefetch == Prefetch::near_into_l2) {
        as_.prefetcht1(ahead);
      } else if (variant_.prefetch != Prefetch::none && !variant_.has_few_tiles) {
        as_.prefetcht0(ahead);
      }
    };
    if (step_ == DotStep::words && key_.isa == Isa::avx2) {
      for (int v = 0; v < key_.vectors; ++v) load_b(first_free() + v, v);
      for (int row = 0; row < key_.rows; ++row) {
        load_a(ymm15.getIdx(), row);
        add_word_products_without_vnni(row);
      }
      return;
    }
    const bool holds_b = key_.vectors <= key_.rows;
    const int held = holds_b ? key_.vectors : key_.rows;
    const int streamed = holds_b ? key_.rows : key_.vectors;
    const int spare = as_.register_count - first_free() - held;
    for (int i = 0; i < held; ++i)
      holds_b ? load_b(first_free() + i, i) : load_a(first_free() + i, i);
    for (int j = 0; j < streamed; ++j) {
      const int reg = first_free() + held + j % spare;
      holds_b ? load_a(reg, j) : load_b(reg, j);
      for (int i = 0; i < held; ++i) {
        holds_b ? dot(accumulator(j, i, step), reg, first_free() + i)
                : dot(accumulator(i, j, step), first_free() + i, reg);
      }
    }
  }

  // One load of a row serves both steps.
  void multiply_parts() {
    const int weights = first_free(), a = weights + steps_per_part();
    for (int step = 0; step < steps_per_part(); ++step)
      as_.vmovups(as_.vec(weights + step), ptr[as_.panel_address(panels_, step, 0)]);
    for (int row = 0; row < key_.rows; ++row) {
      load_quad(as_.vec(a), row, 0, false);
      for (int step = 0; step < steps_per_part(); ++step)
        dot(accumulator(row, 0, step), a, weights + step);
    }
  }

  // Both multiplies come before the additions, which Zen schedules better. The last one has no
  // register to go to but that of A, which is ymm15.
  void add_word_products_without_vnni(int row) {
    assert(key_.vectors <= 2);
    const auto product = [&](int v) { return as_.vec(16 - key_.vectors + v); };
    for (int v = 0; v < key_.vectors; ++v)
      as_.vpmaddwd(product(v), ymm15, as_.vec(first_free() + v));
    for (int v = 0; v < key_.vectors; ++v)
      as_.vpaddd(accumulator(row, v), accumulator(row, v), product(v));
  }

  // The step of sign_flip (jit/x86/slab_nest.cpp) with the sides exchanged: B has the
  // magnitudes and the masks, so A needs no laying out.
  void multiply_mirrored_quad(int step, bool is_last_bytes) {
    constexpr int kAtOnce = 4;  // sums, which Zen schedules better than fewer
    const auto magnitudes = [&](int v) { return as_.vec(first_free() + kAtOnce + v); };
    const auto flips = [&](int v) { return ptr[as_.panel_address(panels_, 2 * step + 2, v)]; };
    const Vector a = ymm14, only_flips = ymm13;
    if (key_.vectors == 1) as_.vmovups(only_flips, flips(0));
    for (int v = 0; v < key_.vectors; ++v) {
      as_.vmovups(magnitudes(v), ptr[as_.panel_address(panels_, 2 * step + 1, v)]);
    }
    for (size_t first = 0; first < tile_.size(); first += kAtOnce) {
      const auto for_each = [&](auto&& emit) {
        for (size_t i = first; i < std::min(first + kAtOnce, tile_.size()); ++i) {
          emit(as_.vec(first_free() + tile_[i].reg % kAtOnce), tile_[i]);
        }
      };
      for_each([&](Vector t, Accumulator sum) {
        if (sum.vector == 0) load_quad(a, sum.row, step, is_last_bytes);
        key_.vectors == 1 ? as_.vpxor(t, a, only_flips) : as_.vpxor(t, a, flips(sum.vector));
      });
      for_each([&](Vector t, Accumulator sum) { as_.vpmaddubsw(t, magnitudes(sum.vector), t); });
      for_each([&](Vector t, Accumulator) { as_.vpmaddwd(t, t, ones_); });
      for_each(
          [&](Vector t, Accumulator sum) { as_.vpaddd(as_.vec(sum.reg), as_.vec(sum.reg), t); });
    }
  }

  Assembler& as_;
  const KernelKey& key_;
  const TileVariant variant_;
  const DotStep step_;
  const Tile tile_;
  const std::array<Reg64, 4> panels_{r11, rsi, rbp, r14};
  const StridedRows rows_{{r8, r10, r14}, r9};
  const Reg64 ahead_ = rdx;
  const std::array<Reg64, kMostTileRows> row_pointers_{r8, r9, r10, r15, rcx, rdx, r14, rbp, rsi};
  const Reg64 offset_ = rax;  // from each of those
  const Vector ones_ = ymm15;
};

}  // namespace

void emit_vnni(Assembler& assembler) { TileNest(assembler, DotStep::bytes).emit(); }
void emit_sign_mirror(Assembler& assembler) { TileNest(assembler, DotStep::mirrored_bytes).emit(); }
void emit_word_products(Assembler& assembler) { TileNest(assembler, DotStep::words).emit(); }

}  // namespace gemm8::detail::jit
