#include "jit/x86/depthwise_nest.hpp"

#include "jit/x86/epilogue.hpp"

namespace gemm8::detail::jit {
namespace {

using namespace Xbyak::util;  // the register names

class DepthwiseNest {
 public:
  DepthwiseNest(Assembler& assembler, int stack_rows)
      : as_(assembler),
        key_(as_.key),
        window_(std::bit_cast<DepthwiseWindow>(key_.variant)),
        stack_rows_(stack_rows),
        tile_(make_tile(key_.rows, key_.vectors)) {}

  void emit() {
    as_.mov(pixel_step_, as_.arg(offsetof(KernelArgs, factors.a.row_stride)));
    as_.mov(row_step_, as_.arg(offsetof(KernelArgs, factors.a.col_stride)));
    as_.lea(three_rows_, ptr[row_step_ + row_step_ * 2]);
    as_.for_each_column([&] {
      as_.for_each_row(key_.rows, [&] {
        as_.point_at_panels(panels_);
        start_accumulators();
        point_at_input();
        multiply_stacks(stack_rows_, offsetof(KernelArgs, factors.segment_count));
        if (window_.short_rows > 0) {
          multiply_stacks(window_.short_rows, offsetof(KernelArgs, factors.depth));
        }
        emit_epilogue(as_, tile_);
      });
    });
  }

 private:
  bool has_bytes() const { return stack_rows_ == kQuad; }
  Xbyak::Ymm spare(int index) const { return as_.vec(static_cast<int>(tile_.size()) + index); }
  Vector accumulator(int row, int vector) const { return as_.vec(row * key_.vectors + vector); }
  Vector half_of(const Vector& v) const { return as_.half_vec(v.getIdx()); }
  Address input(int row, int vector = 0) const {
    const RegExp start = row == 0   ? RegExp(pixel_)
                         : row == 3 ? pixel_ + three_rows_
                                    : pixel_ + row_step_ * row;
    return ptr[start + vector * as_.lanes];
  }

  void start_accumulators() {
    as_.mov(rax, as_.arg(operand_offset(kRowZeroPoints)));
    as_.vpbroadcastd(spare(0), ptr[rax + as_.row * sizeof(int32_t)]);  // a tile is in one image
    for (const Accumulator& sum : tile_) {
      sum.row == 0
          ? as_.vpmulld(as_.vec(sum.reg), spare(0), ptr[as_.panel_address(panels_, 0, sum.vector)])
          : as_.vmovaps(as_.vec(sum.reg), accumulator(0, sum.vector));
    }
    if (has_bytes()) as_.vmovups(spare(kOrder), as_.constant(order_before_interleaving()));
  }

  // Interleaving works within 128 bits, and takes word j of each to vector j. Moving the words
  // beforehand makes the channels come out in order.
  std::vector<uint32_t> order_before_interleaving() const {
    std::vector<uint32_t> order(as_.lanes);
    for (int word = 0; word < as_.lanes; ++word)
      order[word] = word % 4 * (as_.lanes / 4) + word / 4;
    return order;
  }

  void point_at_input() {
    as_.imul(corner_, as_.row, window_.stride);
    as_.imul(corner_, pixel_step_);
    as_.add(corner_, as_.column);
    as_.add(corner_, as_.arg(offsetof(KernelArgs, factors.a.data)));
    as_.mov(segment_, as_.arg(offsetof(KernelArgs, factors.segments)));
  }

  void multiply_stacks(int rows, size_t count) {
    Label next, done;
    as_.mov(stacks_left_, as_.arg(count));
    as_.test(stacks_left_, stacks_left_);
    as_.jz(done, as_.T_NEAR);
    as_.L(next);
    as_.mov(pixel_, ptr[segment_]);
    as_.add(pixel_, corner_);
    for (int x = 0; x < (key_.rows - 1) * window_.stride + window_.taps; ++x) {
      if (x > 0) as_.add(pixel_, pixel_step_);
      if (x % window_.stride >= window_.taps) continue;
      rows == 1 ? widen_pixel(x) : has_bytes() ? stack_bytes(rows, x) : stack_words(x);
    }
    for (int i = 0; i < as_.panel_count(); ++i) as_.add(panels_[i], window_.taps * kLineBytes);
    as_.add(segment_, sizeof(int64_t));
    as_.dec(stacks_left_);
    as_.jnz(next, as_.T_NEAR);
    as_.L(done);
  }

  void widen_pixel(int x) {
    for (int vector = 0; vector < key_.vectors; ++vector) {
      as_.vpmovzxbd(spare(0), input(0, vector));
      multiply(spare(0), x, vector);
    }
  }

  // Where a short stack lacks a row the weights are zero, so any row will do.
  void stack_bytes(int rows, int x) {
    const auto row = [&](int index) { return spare(3 + std::min(index, rows - 1)); };
    for (int i = 0; i < rows; ++i) {
      if (key_.vectors > 2) {
        as_.vpermd(row(i), spare(kOrder), input(i));
        continue;
      }
      as_.vmovups(half_of(row(i)), input(i));
      as_.vpermd(row(i), spare(kOrder), row(i));
    }
    const Vector stack = spare(0), upper = spare(1), lower = rows > 2 ? spare(2) : upper;
    for (int vector = 0; vector < key_.vectors; ++vector) {
      const auto interleave = [&](const Vector& to, int first) {
        vector == 0 ? as_.vpunpcklbw(to, row(first), row(first + 1))
                    : as_.vpunpckhbw(to, row(first), row(first + 1));
      };
      if (vector % 2 == 0) interleave(upper, 0);
      if (vector % 2 == 0 && rows > 2) interleave(lower, 2);
      vector % 2 == 0 ? as_.vpunpcklwd(stack, upper, lower) : as_.vpunpckhwd(stack, upper, lower);
      multiply(stack, x, vector);
    }
  }

  void stack_words(int x) {
    constexpr uint8_t kMiddleQuartersSwapped = 0xD8;
    const Vector stack = spare(0), upper = half_of(spare(2)), lower = half_of(spare(3));
    for (int vector = 0; vector < key_.vectors; ++vector) {
      for (int i = 0; i < 2 && vector % 2 == 0; ++i) {
        const Vector& row = i == 0 ? upper : lower;
        as_.lanes == 16
            ? as_.vpermq(Xbyak::Ymm(row.getIdx()), input(i, vector), kMiddleQuartersSwapped)
            : as_.vmovups(row, input(i, vector));
      }
      vector % 2 == 0 ? as_.vpunpcklbw(half_of(stack), upper, lower)
                      : as_.vpunpckhbw(half_of(stack), upper, lower);
      as_.vpmovzxbw(stack, half_of(stack));
      multiply(stack, x, vector);
    }
  }

  // Adds input pixel `x` of the tile to each output pixel that covers it.
  void multiply(const Vector& stack, int x, int vector) {
    for (int row = 0; row < key_.rows; ++row) {
      const int tap = x - row * window_.stride;
      if (tap < 0 || tap >= window_.taps) continue;
      const Address weights = ptr[as_.panel_address(panels_, 1 + tap, vector)];
      has_bytes() ? as_.add_byte_products(accumulator(row, vector), stack, weights)
                  : as_.add_word_products(accumulator(row, vector), stack, weights, spare(1));
    }
  }

  static constexpr int kOrder = 7;  // the spare register that holds it

  Assembler& as_;
  const KernelKey& key_;
  const DepthwiseWindow window_;
  const int stack_rows_;
  const Tile tile_;
  const std::array<Reg64, 4> panels_{r11, rsi, rbp, r14};
  const Reg64 pixel_step_ = r8, row_step_ = r9, three_rows_ = r10;
  const Reg64 corner_ = r15;  // the input under the tile's first pixel and channel
  const Reg64 pixel_ = rax, segment_ = rcx, stacks_left_ = rdx;
};

}  // namespace

void emit_depthwise_bytes(Assembler& assembler) { DepthwiseNest(assembler, kQuad).emit(); }
void emit_depthwise_words(Assembler& assembler) { DepthwiseNest(assembler, 2).emit(); }

}  // namespace gemm8::detail::jit
