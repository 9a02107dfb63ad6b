// Products on AMX: up to 2 x 2 accumulator tiles over all of K.
//
// A finished block goes to scratch, and its epilogue runs a few rows at a time among the multiplies
// of the next block, since the tile and the vector units work side by side. Tails in M shorten the
// tiles; B is padded in N and K, and A in K. Loading a tile configuration is slow, so a call
// does that only if the thread has another.
#include "jit/x86/amx_nest.hpp"
#include "jit/x86/epilogue.hpp"

namespace gemm8::detail::jit {
namespace {

using namespace Xbyak::util;  // the register names
using Xbyak::Tmm;

class AmxNest {
 public:
  explicit AmxNest(Assembler& assembler)
      : as_(assembler), key_(as_.key), row_tiles_(key_.rows / kAmxRows) {}

  void emit() {
    configure();
    divide_rows_among_steps();
    as_.xor_(pending_rows_, pending_rows_);
    as_.mov(line_stride_, kLineBytes);
    as_.mov(a_stride_, as_.arg(offsetof(KernelArgs, factors.a.row_stride)));
    as_.for_each_column([&] {
      as_.for_each_row(key_.rows, [&] {
        start_block();
        multiply_block();
        store_block();
      });
    });
    finish_rows(height());
  }

 private:
  static constexpr int kTileBytes = kAmxRows * kLineBytes;
  // The operand of ldtilecfg.
  static constexpr int kPaletteOffset = Assembler::kNestOffset;
  static constexpr int kTileWidthsOffset = kPaletteOffset + 16;
  static constexpr int kTileHeightsOffset = kPaletteOffset + 48;
  static constexpr int kLocalsOffset = kPaletteOffset + 64;
  static constexpr uint8_t kNotEqual = 4;

  static Address local(int index) { return qword[rsp + kLocalsOffset + index * 8]; }
  static Address height() { return local(0); }
  static Address rows_per_step() { return local(1); }
  static Address next_row() { return local(2); }  // of the finished block, while the next one runs
  static Address next_column() { return local(3); }
  static Address next_sums() { return local(4); }
  static Address block_row() { return local(5); }  // and the other way round
  static Address block_column() { return local(6); }

  static Tmm sums(int i, int j) { return Tmm(2 * i + j); }
  static Tmm a_tile(int i) { return Tmm(4 + i); }
  static Tmm b_tile(int j) { return Tmm(6 + j); }

  template <class Body>
  void for_each_tile(Body&& body) const {
    for (int i = 0; i < row_tiles_; ++i) {
      for (int j = 0; j < key_.vectors; ++j) body(i, j);
    }
  }

  // Leaves the rows of this call's tiles in rcx.
  void find_height() {
    as_.mov(rcx, as_.arg(offsetof(KernelArgs, row_end)));
    as_.sub(rcx, as_.arg(offsetof(KernelArgs, row_begin)));
    as_.mov(eax, key_.rows);
    as_.cmp(rcx, rax);
    as_.cmova(rcx, rax);
  }

  void divide_rows_among_steps() {
    find_height();
    as_.mov(height(), rcx);
    as_.lea(rax, ptr[rcx - 1]);
    as_.xor_(edx, edx);
    as_.div(as_.arg(offsetof(KernelArgs, factors.depth)));
    as_.inc(rax);
    as_.mov(rows_per_step(), rax);
  }

  // Overwrites the locals.
  void configure() {
    find_height();
    as_.zero(zmm0);
    as_.vmovups(ptr[rsp + kPaletteOffset], zmm0);
    as_.mov(byte[rsp + kPaletteOffset], 1);
    as_.sub(ecx, (row_tiles_ - 1) * kAmxRows);
    const auto set_shape = [&](const Tmm& tile, bool is_short) {
      const Address rows = byte[rsp + kTileHeightsOffset + tile.getIdx()];
      is_short ? as_.mov(rows, cl) : as_.mov(rows, kAmxRows);
      as_.mov(word[rsp + kTileWidthsOffset + 2 * tile.getIdx()], kLineBytes);
    };
    for_each_tile([&](int i, int j) { set_shape(sums(i, j), i == row_tiles_ - 1); });
    for (int i = 0; i < row_tiles_; ++i) set_shape(a_tile(i), i == row_tiles_ - 1);
    for (int j = 0; j < key_.vectors; ++j) set_shape(b_tile(j), false);

    Label configured;
    as_.sttilecfg(ptr[rsp + kLocalsOffset]);
    as_.vmovups(zmm0, ptr[rsp + kLocalsOffset]);
    as_.vpcmpd(k2, zmm0, ptr[rsp + kPaletteOffset], kNotEqual);
    as_.kortestw(k2, k2);
    as_.jz(configured, as_.T_NEAR);
    as_.ldtilecfg(ptr[rsp + kPaletteOffset]);
    as_.L(configured);
  }

  void start_block() {
    Label from_zero, started;
    as_.cmp(as_.arg(offsetof(KernelArgs, factors.partial.data)), 0);
    as_.je(from_zero, as_.T_NEAR);
    as_.mov(rdx, as_.arg(offsetof(KernelArgs, factors.partial.row_stride)));
    for_each_tile([&](int i, int j) {
      as_.point_at_row(rax, offsetof(KernelArgs, factors.partial), i * kAmxRows);
      as_.lea(rax, ptr[rax + as_.column * 4]);
      as_.tileloadd(sums(i, j), ptr[rax + rdx + j * kLineBytes]);
    });
    as_.jmp(started, as_.T_NEAR);
    as_.L(from_zero);
    for_each_tile([&](int i, int j) { as_.tilezero(sums(i, j)); });
    as_.L(started);
    as_.point_at_panels(panels_);
    for (int i = 0; i < row_tiles_; ++i) {
      as_.point_at_row(a_rows_[i], offsetof(KernelArgs, factors.a), i * kAmxRows);
    }
  }

  void dot(const Tmm& c, const Tmm& a, const Tmm& b) {
    const bool signed_b = key_.b_type == Type::s8;
    if (key_.a_type == Type::s8) return signed_b ? as_.tdpbssd(c, a, b) : as_.tdpbsud(c, a, b);
    signed_b ? as_.tdpbusd(c, a, b) : as_.tdpbuud(c, a, b);
  }

  // Each load comes just before its first use. A streams past, so it is kept from evicting B.
  void multiply_block() {
    Label next_step;
    as_.mov(steps_left_, as_.arg(offsetof(KernelArgs, factors.depth)));
    as_.L(next_step);
    for_each_tile([&](int i, int j) {
      if (j == 0) as_.tileloaddt1(a_tile(i), ptr[a_rows_[i] + a_stride_]);
      if (i == 0) as_.tileloadd(b_tile(j), ptr[panels_[j] + line_stride_]);
      dot(sums(i, j), a_tile(i), b_tile(j));
    });
    for (int i = 0; i < row_tiles_; ++i) as_.add(a_rows_[i], kPanelDepthStep);
    for (int j = 0; j < key_.vectors; ++j) as_.add(panels_[j], kTileBytes);
    finish_rows(rows_per_step());
    as_.dec(steps_left_);
    as_.jnz(next_step, as_.T_NEAR);
  }

  // rows_per_step() is rounded up, so by now the scratch is free again.
  void store_block() {
    as_.mov(rax, as_.arg(offsetof(KernelArgs, factors.scratch)));
    for_each_tile([&](int i, int j) {
      as_.tilestored(ptr[rax + line_stride_ + (2 * j + i) * kTileBytes], sums(i, j));
    });
    as_.mov(next_sums(), rax);
    as_.mov(next_row(), as_.row);
    as_.mov(next_column(), as_.column);
    as_.mov(pending_rows_, height());
  }

  // The epilogue of at most `count` rows of the finished block.
  void finish_rows(const Address& count) {
    const Address rows_left = local(7);
    Label next, done;
    as_.test(pending_rows_, pending_rows_);
    as_.jz(done, as_.T_NEAR);
    as_.mov(rax, count);
    as_.cmp(rax, pending_rows_);
    as_.cmova(rax, pending_rows_);
    as_.sub(pending_rows_, rax);
    as_.mov(rows_left, rax);
    as_.mov(block_row(), as_.row);
    as_.mov(block_column(), as_.column);
    as_.mov(as_.row, next_row());
    as_.mov(as_.column, next_column());

    as_.L(next);
    const Tile tile = make_tile(1, key_.vectors);
    as_.mov(rax, next_sums());
    for (const Accumulator& sum : tile) {
      as_.vmovups(as_.vec(sum.reg), ptr[rax + 2 * sum.vector * kTileBytes]);
    }
    as_.add(next_sums(), kLineBytes);
    emit_epilogue(as_, tile);
    as_.inc(as_.row);
    as_.dec(rows_left);
    as_.jnz(next, as_.T_NEAR);

    as_.mov(next_row(), as_.row);
    as_.mov(as_.row, block_row());
    as_.mov(as_.column, block_column());
    as_.L(done);
  }

  Assembler& as_;
  const KernelKey& key_;
  const int row_tiles_;
  const std::array<Reg64, 2> a_rows_{r8, r10};
  const Reg64 a_stride_ = r9;
  const std::array<Reg64, 2> panels_{r11, rsi};
  const Reg64 line_stride_ = rbp;
  const Reg64 pending_rows_ = r14;
  const Reg64 steps_left_ = r15;
};

}  // namespace

void emit_amx(Assembler& assembler) { AmxNest(assembler).emit(); }

}  // namespace gemm8::detail::jit
