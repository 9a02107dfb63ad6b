// The two families here differ in the dot step alone, which is the multiplication of one quad.
#include "jit/x86/tile_nest.hpp"
#include "jit/x86/epilogue.hpp"

namespace gemm8::detail::jit {
namespace {

using namespace Xbyak::util;  // the register names

class TileNest {
 public:
  TileNest(Assembler& assembler, bool is_mirror)
      : as_(assembler),
        key_(as_.key),
        is_mirror_(is_mirror),
        tile_(make_tile(key_.rows, key_.vectors)) {}

  void emit() {
    as_.mov(a_stride_, as_.arg(offsetof(KernelArgs, factors.a.row_stride)));
    const auto emit_tile = [&] {
      as_.point_at_panels(panels_);
      start_accumulators();
      as_.point_at_row(a_rows_[0], offsetof(KernelArgs, factors.a));
      if (key_.rows > 3) as_.point_at_row(a_rows_[1], offsetof(KernelArgs, factors.a), 3);
      emit_depth_loop();
      emit_epilogue(as_, tile_);
    };
    // Where that family is used B is small, and what counts is to go through A and C in order.
    if (is_mirror()) {
      as_.for_each_row(key_.rows, [&] { as_.for_each_column(emit_tile); });
    } else {
      as_.for_each_column([&] { as_.for_each_row(key_.rows, emit_tile); });
    }
  }

 private:
  static constexpr int kUnroll = 4;
  static constexpr int kPrefetchLines = 16;

  bool is_mirror() const { return is_mirror_; }
  int first_free() const { return static_cast<int>(tile_.size()); }
  Vector accumulator(int row, int vector) const { return as_.vec(row * key_.vectors + vector); }

  void start_accumulators() {
    Label started;
    for (const Accumulator& sum : tile_) {
      is_mirror() ? as_.vmovups(as_.vec(sum.reg), ptr[as_.panel_address(panels_, 0, sum.vector)])
                  : as_.zero(as_.vec(sum.reg));
    }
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

  void emit_depth_loop() {
    as_.mov(steps_left_, as_.arg(offsetof(KernelArgs, factors.depth)));
    for (const int unroll : {kUnroll, 1}) {
      Label top, done;
      as_.sub(steps_left_, unroll);
      as_.jl(done, as_.T_NEAR);
      as_.align(16);
      as_.L(top);
      for (int step = 0; step < unroll; ++step) {
        is_mirror() ? multiply_mirrored_quad(step) : multiply_quad(step);
      }
      for (int i = 0; i * 3 < key_.rows; ++i) as_.add(a_rows_[i], unroll * kQuad);
      const int b_bytes = is_mirror() ? 2 * kLineBytes : kLineBytes;
      for (int i = 0; i < as_.panel_count(); ++i) as_.add(panels_[i], unroll * b_bytes);
      as_.sub(steps_left_, unroll);
      as_.jge(top, as_.T_NEAR);
      as_.L(done);
      if (unroll > 1) as_.add(steps_left_, unroll);
    }
  }

  Xbyak::PreferredEncoding encoding() const {
    return as_.register_count > 16 ? Xbyak::EvexEncoding : Xbyak::VexEncoding;
  }

  // vpdpbusd takes the unsigned side first, and A has the sign that B lacks.
  void dot(int row, int vector, int a, int b) {
    if (key_.a_type == Type::s8) std::swap(a, b);
    as_.vpdpbusd(accumulator(row, vector), as_.vec(a), as_.vec(b), encoding());
  }

  Address quad_of_a(int row, int step) const {
    const RegExp start = row % 3 == 0 ? a_rows_[row / 3] : a_rows_[row / 3] + a_stride_ * (row % 3);
    return ptr[start + step * kQuad];
  }

  // The shorter side of the tile is held in registers, and the longer one streams past it.
  void multiply_quad(int step) {
    const auto load_a = [&](int reg, int row) {
      as_.vpbroadcastd(as_.vec(reg), quad_of_a(row, step));
    };
    const auto load_b = [&](int reg, int vector) {
      as_.vmovups(as_.vec(reg), ptr[as_.panel_address(panels_, step, vector)]);
      if (vector * as_.lanes % kPanelColumns == 0) {
        as_.prefetcht0(ptr[as_.panel_address(panels_, step + kPrefetchLines, vector)]);
      }
    };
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
        holds_b ? dot(j, i, reg, first_free() + i) : dot(i, j, first_free() + i, reg);
      }
    }
  }

  // The step of sign_flip (jit/x86/slab_nest.cpp) with the sides exchanged: B has the
  // magnitudes and the masks, so A needs no laying out.
  void multiply_mirrored_quad(int step) {
    const auto for_each_vector = [&](auto&& emit) {
      for (int v = 0; v < key_.vectors; ++v) emit(v);
    };
    const auto magnitudes = [&](int v) { return as_.vec(first_free() + 3 * v); };
    const auto flips = [&](int v) { return as_.vec(first_free() + 3 * v + 1); };
    const auto t = [&](int v) { return as_.vec(first_free() + 3 * v + 2); };
    const Vector a = ymm14;
    for_each_vector([&](int v) {
      as_.vmovups(magnitudes(v), ptr[as_.panel_address(panels_, 2 * step + 1, v)]);
      as_.vmovups(flips(v), ptr[as_.panel_address(panels_, 2 * step + 2, v)]);
    });
    for (int row = 0; row < key_.rows; ++row) {
      as_.vpbroadcastd(a, quad_of_a(row, step));
      for_each_vector([&](int v) { as_.vpxor(t(v), a, flips(v)); });
      for_each_vector([&](int v) { as_.vpmaddubsw(t(v), magnitudes(v), t(v)); });
      for_each_vector([&](int v) { as_.vpmaddwd(t(v), t(v), ones_); });
      for_each_vector([&](int v) { as_.vpaddd(accumulator(row, v), accumulator(row, v), t(v)); });
    }
  }

  Assembler& as_;
  const KernelKey& key_;
  const bool is_mirror_;
  const Tile tile_;
  const std::array<Reg64, 2> a_rows_{r8, r10};  // rows 0 and 3
  const Reg64 a_stride_ = r9;
  const std::array<Reg64, 4> panels_{r11, rsi, rbp, r14};
  const Reg64 steps_left_ = r15;
  const Vector ones_ = ymm15;
};

}  // namespace

void emit_vnni(Assembler& assembler) { TileNest(assembler, false).emit(); }
void emit_sign_mirror(Assembler& assembler) { TileNest(assembler, true).emit(); }

}  // namespace gemm8::detail::jit
