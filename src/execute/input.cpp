#include "src/execute/input.hpp"

#include <limits>

#include "src/base/scalar.hpp"
#include "src/base/transpose.hpp"
#include "src/execute/patches.hpp"
#include "src/execute/quantize_rows.hpp"
#include "src/kernels/byte_rows.hpp"
#include "src/quantize/finite.hpp"

namespace gemm8::detail {
namespace {

OperandArg row_array(const void* values) { return {static_cast<const std::byte*>(values), 4, 0}; }

template <class Value>
void gather_columns(View from, std::span<const int32_t> columns, int64_t rows, View to) {
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < std::ssize(columns); ++j) {
      store(to.writable_at(i, j), load<Value>(from.at(i, columns[j])));
    }
  }
}

}  // namespace

void Input::find_quantizers() {
  const Problem& problem = job_.problem;
  const Quantization& quantization = problem.a_quantization;
  const Isa isa = job_.schedule.pass_isa;
  if (quantization.form == Form::row) {
    const View a = member_[kA].from(problem.k == 0 ? 0 : row_, 0);
    return find_row_quantizers(a, rows_, problem.k, quantization.range, isa, scales_, zero_points_);
  }
  if (!of_whole_matrix_) {
    of_whole_matrix_ =
        job_.a_quantizers != nullptr
            ? job_.a_quantizers[member_.index]
            : find_quantizer(member_[kA], job_.shape.m, problem.k, quantization.range, isa);
  }
  std::fill_n(scales_, rows_, of_whole_matrix_->scale);
  std::fill_n(zero_points_, rows_, of_whole_matrix_->zero_point);
}

void Input::start_rows(int64_t row, int64_t rows) {
  const Problem& problem = job_.problem;
  row_ = row;
  rows_ = rows;
  if (problem.reads_sheet) {
    sheet_.cover(row, rows, scales_, zero_points_);
  } else if (problem.finds_a_scale()) {
    find_quantizers();
  } else if (problem.a_quantization.by_span || problem.has_zero_point_terms ||
             problem.a_zero_point_group > 0) {
    std::fill_n(scales_, rows, 1.0F);
    std::fill_n(zero_points_, rows, 0);
  } else {
    const View zero_point = member_[kAZeroPoint];
    const View scale = member_[kAScale];
    if (zero_point.form == Form::row) {
      for (int64_t i = 0; i < rows; ++i) {
        zero_points_[i] = load_integer(zero_point.at(row + i, 0), zero_point.type);
      }
    } else {
      std::fill_n(zero_points_, rows,
                  zero_point ? load_integer(zero_point.data, zero_point.type) : 0);
    }
    for (int64_t i = 0; problem.quantizes_a() && i < rows; ++i) {
      scales_[i] = load_float(scale.at(row + i, 0), scale.type);
    }
  }
  // The scale is a factor of every result in its row.
  for (int64_t i = 0; problem.propagates_nan && !problem.patches && problem.k > 0 && i < rows;
       ++i) {
    if (!is_finite(member_[kA].from(row + i, 0), 1, problem.k)) {
      scales_[i] = std::numeric_limits<float>::quiet_NaN();
    }
  }
  const uint32_t shift = shift_;
  for (int64_t i = 0; i < rows; ++i) {
    shifted_zero_points_[i] = static_cast<int32_t>(zero_points_[i] + shift);
  }
}

void Input::bind(OperandArg* operands) const {
  if (job_.problem.computes_a_scale()) operands[kAScale] = row_array(scales_);
  operands[kRowZeroPoints] = row_array(shifted_zero_points_);
  operands[kRowSums] = row_array(sums_);
  operands[kRowTerms] = row_array(terms_);
}

void Input::copy(int64_t block_row, int64_t rows, int64_t first, int64_t depth,
                 const View& to) const {
  const View a = member_[kA].from(row_ + block_row, 0);
  if (member_.row_order == nullptr) return copy_block(a.from(0, first), to, rows, depth);
  const std::span order(member_.row_order + first, depth);
  if (is_byte(a.type)) return gather_columns<uint8_t>(a, order, rows, to);
  a.type == Type::f32 ? gather_columns<uint32_t>(a, order, rows, to)
                      : gather_columns<uint16_t>(a, order, rows, to);
}

View Input::floats(int64_t block_row, int64_t rows, int64_t first, int64_t depth) const {
  const View a = member_[kA];
  if (job_.problem.a_has_contiguous_rows()) return a.from(row_ + block_row, first);
  const View moved = strided_view(scratch_.at(job_.scratch.a_floats), a.type,
                                  padded_row_bytes(depth * 4), size_of(a.type));
  copy(block_row, rows, first, depth, moved);
  return moved;
}

View Input::bytes(int64_t block_row, int64_t rows, int64_t first, int64_t depth,
                  std::byte* room) const {
  const Problem& problem = job_.problem;
  const View a = member_[kA];
  if (job_.shape.has_plain_rows()) return a.from(row_ + block_row, first);
  if (problem.a_quantization.by_span) return floats(block_row, rows, first, depth);
  if (room == nullptr) room = scratch_.at(job_.scratch.a_chunk);
  const View result = strided_view(room, problem.a_quantization.type, padded_row_bytes(depth), 1);
  if (problem.patches) {
    gather_patches(*problem.patches, whole(), {row_ + block_row, rows, first, depth},
                   static_cast<std::byte>(zero_points_[0]), room, result.row_stride);
  } else if (problem.quantizes_a()) {
    quantize_rows(job_, floats(block_row, rows, first, depth), result, rows, depth,
                  scales_ + block_row, zero_points_ + block_row);
  } else {
    copy(block_row, rows, first, depth, result);
  }
  return result;
}

AlongK Input::along_k(int slot, int64_t block_row) const {
  const int64_t k_group = job_.problem.k_group_of(slot);
  return k_group > 0 ? AlongK{member_[slot].from(row_ + block_row, 0), k_group} : AlongK{};
}

OperandArg Input::lay_out(int64_t first, int64_t depth) {
  const Shape& shape = job_.shape;
  const KernelFamily& family = *job_.schedule.family;
  const bool needs_sums = family.needs_row_sums(shape);
  const bool is_in_place = job_.schedule.reads_a_in_place;
  const bool has_packer = family.a.pack != nullptr;
  const View rows = is_in_place && depth > 0
                        ? member_[kA].from(row_, first)
                        : strided_view(block_, family.kernel_a_type(shape),
                                       a_row_bytes(family, shape.groups, depth), 1);
  if (is_in_place && !needs_sums) return operand_arg(rows);
  for (int64_t i = 0; first == 0 && i < rows_; ++i) sums_[i] = terms_[i] = 0;

  // Rows that are read twice go in chunks too, to be found in L1.
  const bool is_one_chunk = shape.has_plain_rows() && !needs_sums;
  const int64_t step = is_one_chunk ? rows_ : job_.schedule.chunk_rows;
  for (int64_t i = 0; depth > 0 && i < rows_; i += step) {
    const int64_t count = std::min(step, rows_ - i);
    std::byte* to = has_packer ? nullptr : rows.writable_at(i, 0);
    const Chunk chunk{bytes(i, count, first, depth, to), count, depth};
    if (needs_sums) add_row_sums(chunk, sums_ + i);
    if (has_packer) {
      family.a.pack(chunk, {block_, rows_, i, shape.b_type, zero_points_ + i, terms_ + i,
                            shape.groups, first, along_k(kAScale, i), along_k(kAZeroPoint, i)});
    } else if (!is_in_place) {
      copy_rows(chunk, rows.type, to, rows.row_stride);
    }
  }
  if (needs_sums && first + depth == shape.k) finish_sums();
  return operand_arg(rows);
}

OperandArg Input::laid_out(int64_t first) const {
  const KernelFamily& family = *job_.schedule.family;
  const int64_t offset =
      family.a.pack != nullptr ? family.a.offset(job_.shape.groups, room_rows_, first) : first;
  return {block_ + offset, a_row_bytes(family, job_.shape.groups, job_.shape.k), 1};
}

void Input::finish_sums() {
  const auto k = static_cast<uint32_t>(job_.problem.k);
  const uint32_t lost_by_b = job_.schedule.family->shifts_b(job_.shape) ? 128 : 0;
  for (int64_t i = 0; i < rows_; ++i) {
    terms_[i] = static_cast<int32_t>(terms_[i] + lost_by_b * (sums_[i] + k * shift_));
    sums_[i] = static_cast<int32_t>(sums_[i] - k * zero_points_[i]);
  }
}

}  // namespace gemm8::detail
