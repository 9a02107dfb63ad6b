// The A side of one task. It turns whatever A is (bytes in any layout, floats, or the patches of
// a convolution) into what the kernels read, a block at a time, and keeps the per-row operands.
#pragma once

#include "src/execute/job.hpp"
#include "src/execute/sheet_rows.hpp"
#include "src/quantize/range.hpp"

namespace gemm8::detail {

// Where a block of rows is laid out.
struct InputRoom {
  static InputRoom in_scratch(const Job& job, Scratch scratch) {
    return {job.schedule.blocks.m, scratch.at<int32_t>(job.scratch.row_arrays),
            scratch.at(job.scratch.a_block)};
  }

  int64_t rows;
  int32_t* row_arrays;
  std::byte* block;
};

class Input {
 public:
  Input(const Job& job, const Member& member, Scratch scratch, const InputRoom& room)
      : job_(job),
        member_(member),
        scratch_(scratch),
        room_rows_(room.rows),
        block_(room.block),
        sheet_(job, member, scratch),
        shift_(job.schedule.family->a_shift(job.shape)),
        scales_(reinterpret_cast<float*>(room.row_arrays)),
        zero_points_(room.row_arrays + room.rows),
        shifted_zero_points_(zero_points_ + room.rows),
        sums_(shifted_zero_points_ + room.rows),
        terms_(sums_ + room.rows) {}

  // Moves to a block of rows, and finds its scales and zero points.
  void start_rows(int64_t row, int64_t rows);
  int32_t zero_point(int64_t block_row) const { return zero_points_[block_row]; }
  // A as a whole, or the sheet that stands for it, which is valid under the current rows.
  View whole() const { return job_.shape.reads_sheet ? sheet_.view() : member_[kA]; }
  // Sets the operands that this class works out, for the current rows.
  void bind(OperandArg* operands) const;

  // Plain bytes, for up to Schedule::chunk_rows of the current rows. If they have to be made, they
  // go to `room` in padded rows, or else to a place that the next call uses again.
  View bytes(int64_t block_row, int64_t rows, int64_t first, int64_t depth,
             std::byte* room = nullptr) const;
  // Factors::a for the current rows. The operands are complete after the last block of K.
  OperandArg lay_out(int64_t first, int64_t depth);
  // The same from `first` on, where the room holds all K values of all its rows.
  OperandArg laid_out(int64_t first) const;

 private:
  void find_quantizers();
  void finish_sums();
  AlongK along_k(int slot, int64_t block_row) const;
  // A part of the current rows, with its columns in the order of the rows of B.
  void copy(int64_t block_row, int64_t rows, int64_t first, int64_t depth, const View& to) const;
  // The same for floats, which stay in place if their rows are contiguous.
  View floats(int64_t block_row, int64_t rows, int64_t first, int64_t depth) const;

  const Job& job_;
  const Member& member_;
  Scratch scratch_;
  int64_t room_rows_;
  std::byte* block_;
  SheetRows sheet_;
  int32_t shift_;  // from A's values to the kernel's
  std::optional<Quantizer> of_whole_matrix_;
  int64_t row_ = 0;
  int64_t rows_ = 0;

  // kRowArrays arrays with a value for each current row.
  float* scales_;  // of a float A
  int32_t* zero_points_;
  int32_t* shifted_zero_points_;
  int32_t* sums_;
  int32_t* terms_;
};

}  // namespace gemm8::detail
