#include "src/weights/grouped.hpp"

#include <cmath>
#include <vector>

#include "src/base/error.hpp"
#include "src/quantize/lines.hpp"
#include "src/quantize/range.hpp"
#include "src/weights/codes.hpp"
#include "src/weights/gguf.hpp"
#include "src/weights/spans.hpp"

namespace gemm8::detail {
namespace {

int64_t row_at(const int32_t* order, int64_t place) {
  return order != nullptr ? order[place] : place;
}

// Sorts the rows by group, and keeps their order within each.
void order_rows(const int32_t* row_groups, int64_t k, int64_t k_group, int32_t* order) {
  std::vector<int64_t> counts(ceil_div(k, k_group));
  for (int32_t row = 0; row < k; ++row) {
    const int64_t group = row_groups[row];
    if (group < 0 || group >= std::ssize(counts)) {
      fail(GEMM8_INVALID_ARGUMENT, "row_groups[%d] is %ld, but there are %zu groups", row, group,
           counts.size());
    }
    const int64_t size = std::min(k_group, k - group * k_group);
    if (counts[group] == size) {
      fail(GEMM8_INVALID_ARGUMENT, "row_groups gives group %ld more than its %ld rows", group,
           size);
    }
    order[group * k_group + counts[group]++] = row;
  }
}

// Packs one matrix of integers or floats.
class GroupPacker {
 public:
  GroupPacker(const PackSource& source, int64_t matrix, const int32_t* order)
      : source_(source),
        format_(source.shape.grouping.format),
        k_group_(source.shape.grouping.k_group),
        b_(is_byte(source.b.type) ? View() : of_matrix(source.b, matrix)),
        scale_(of_matrix(source.scale, matrix)),
        zero_point_(of_matrix(source.zero_point, matrix)),
        codes_(source, matrix, order),
        bias_(code_bias(format_, source.shape.type)),
        order_(order) {}

  // Rows [first, end) of one panel. `first` begins a group.
  void pack(int64_t first, int64_t end, int64_t first_column, std::byte* panel) {
    const auto columns =
        static_cast<int>(std::min<int64_t>(kPanelColumns, source_.shape.n - first_column));
    std::byte* to = panel + format_.panel_bytes(first);
    int64_t group = first / k_group_;
    for (int64_t k = first; k < end; k += kMostSpan) {
      const auto rows = static_cast<int>(std::min<int64_t>(kMostSpan, end - k));
      b_ ? quads_.fill({}) : codes_.read(k, rows, first_column, columns, quads_);
      for (int row = 0; row < rows; row += format_.span(), to += format_.span_bytes()) {
        if (k + row == group * k_group_) find_scales(group++, first_column, columns);
        for (int j = 0; b_ && j < columns; ++j) {
          round_codes(k, row, std::min(row + format_.span(), rows), first_column + j);
        }
        write(&quads_[row / kQuad], to);
      }
    }
  }

 private:
  float value_at(int64_t place, int64_t column) const {
    return load_float(b_.at(row_at(order_, place), column), b_.type);
  }

  Extent extent_of(int64_t group, int64_t column) const {
    Extent extent;
    const int64_t end = std::min((group + 1) * k_group_, source_.shape.k);
    for (int64_t place = group * k_group_; place < end; ++place) {
      if (const float value = value_at(place, column); std::isfinite(value)) {
        extent = join(extent, {value, value});
      } else if (source_.refuses_nan) {
        fail(GEMM8_INVALID_ARGUMENT, "b holds NaN or an infinity in column %ld", column);
      }
    }
    return extent;
  }

  void find_scales(int64_t group, int64_t first_column, int columns) {
    scales_ = {};
    zero_points_ = {};
    for (int j = 0; j < columns; ++j) {
      const int64_t column = first_column + j;
      const Extent extent = b_ ? extent_of(group, column) : Extent{};
      std::byte* scale = &scales_[size_t{1} * j * format_.scale_size()];
      int64_t zero_point = 0;
      if (scale_) {
        const std::byte* given = scale_.at(group, column);
        scale_.type == Type::f32 ? store(scale, load<uint32_t>(given))
                                 : store(scale, load<uint16_t>(given));
        if (zero_point_) zero_point = load_integer(zero_point_.at(group, column), zero_point_.type);
      } else {
        const Quantizer found = quantizer_for(extent, source_.quantization.range, format_.bits);
        store(scale, found.scale);
        zero_point = found.zero_point;
      }
      if (zero_point < -bias_ || zero_point > UINT8_MAX - bias_) {
        fail(GEMM8_INVALID_ARGUMENT,
             "zero_point is %ld in group %ld of column %ld; it must be from %d to %d", zero_point,
             group, column, -bias_, UINT8_MAX - bias_);
      }
      zero_points_[j] = static_cast<uint8_t>(zero_point + bias_);
    }
  }

  // Rows [first, end) of quads_, whose row 0 is at `place`.
  void round_codes(int64_t place, int first, int end, int64_t column) {
    const auto j = static_cast<int>(column % kPanelColumns);
    const float scale =
        load_scale(&scales_[size_t{1} * j * format_.scale_size()], format_.scale_type);
    const auto most = static_cast<float>(format_.most_value());
    const auto zero_point = static_cast<float>(zero_points_[j]);
    for (int row = first; row < end; ++row) {
      const float ratio = value_at(place + row, column) / scale;
      const float code = (std::isnan(ratio) ? 0 : std::rint(ratio)) + zero_point;
      code_at(quads_, row, j) = static_cast<uint8_t>(std::clamp(code, 0.0F, most));
    }
  }

  // A plain format has one plane, and nothing between its slices.
  void write(const Line* quads, std::byte* to) const {
    vectorized([quads, to, bits = int{format_.bits}, bytes = format_.scales_offset()] {
      const Line* next = quads;
      for (int offset = 0; offset < bytes; offset += kLineBytes) {
        Line line{};
        for (int shift = 0; shift < 8; shift += bits, ++next) {
#pragma GCC unroll 1
          for (int j = 0; j < kPanelColumns; ++j) line[j] |= (*next)[j] << shift;
        }
        store(to + offset, line);
      }
    });
    std::copy_n(scales_.data(), format_.scale_size() * kPanelColumns, to + format_.scales_offset());
    if (format_.has_zero_points) store(to + format_.zero_points_offset(), zero_points_);
  }

  const PackSource& source_;
  const GroupFormat format_;
  const int64_t k_group_;
  const View b_, scale_, zero_point_;  // the first only for floats
  const CodeReader codes_;
  const int bias_;
  const int32_t* order_;
  Quads quads_{};
  std::array<std::byte, kPanelColumns * sizeof(float)> scales_{};  // both of the current group
  std::array<uint8_t, kPanelColumns> zero_points_{};
};

void dequantize(const GroupFormat& format, const Span& span, int count, float* to) {
  const float d = load_scale(span.scale, format.scale_type);
  const float e = format.has_offsets ? load_scale(span.offset, format.scale_type) : 0;
  const std::array<uint8_t, 16> table = values_of(format.table);
  const bool has_subs = format.sub_block != 0;
  const int step = has_subs ? format.sub_block : count;
  for (int first = 0, sub = 0; first < count; first += step, ++sub) {
    const float scale = has_subs ? d * load_float(&span.sub_scales[sub], Type::s8) : d;
    const float offset = has_subs ? e * load_float(&span.sub_offsets[sub], Type::u8) : e;
    for (int k = first; k < first + step; ++k) {
      const int value = format.table == CodeTable::none ? span.codes[k] : table[span.codes[k]];
      const float product = scale * static_cast<float>(value - span.zero_point);
      to[k] = format.has_offsets ? product + offset : product;
    }
  }
}

}  // namespace

Grouping plain_grouping(int64_t k_group, int bits, Type scale_type, bool has_zero_points,
                        bool is_signed) {
  const int shift = std::countr_zero(static_cast<uint64_t>(k_group | kMostSpan));
  return {.format = {.bits = static_cast<uint8_t>(bits),
                     .span_shift = static_cast<uint8_t>(shift),
                     .zero_point =
                         static_cast<uint8_t>(is_signed && !has_zero_points ? 1 << (bits - 1) : 0),
                     .has_zero_points = has_zero_points,
                     .scale_type = scale_type == Type::f32    ? ScaleType::f32
                                   : scale_type == Type::bf16 ? ScaleType::bf16
                                                              : ScaleType::f16},
          .k_group = k_group};
}

void pack_grouped(const PackSource& source, const gemm8_packed& packed) {
  const int64_t k = packed.k, n = packed.n, k_group = packed.grouping.k_group;
  for (int64_t matrix = 0; source.bias && n > 0 && matrix < packed.count; ++matrix) {
    const View bias = of_matrix(source.bias, matrix);
    float* to = writable(packed.bias) + matrix * packed.padded_n();
    for (int64_t j = 0; j < n; ++j) to[j] = load_float(bias.at(0, j), bias.type);
  }
  if (packed.grouping.gguf != nullptr) return import_gguf(source.b.data, packed);
  if (source.row_groups != nullptr) {
    order_rows(source.row_groups, k, k_group, writable(packed.row_order));
  }
  // A source by rows goes in bands, whose lines stay in cache from one panel to the next.
  const int64_t band = lies_by_columns(source.b, k, n) ? k : round_up(kMostSpan, k_group);
  for (int64_t matrix = 0; packed.matrix_bytes() > 0 && matrix < packed.count; ++matrix) {
    GroupPacker packer(source, matrix, packed.row_order);
    for (int64_t first = 0; first < k; first += band) {
      for (int64_t j = 0; j < n; j += kPanelColumns) {
        packer.pack(first, std::min(first + band, k), j, writable(packed.panel_of(matrix, j)));
      }
    }
  }
}

void unpack_groups(const gemm8_packed& packed, const GroupsTarget& target) {
  const GroupFormat& format = packed.grouping.format;
  const int64_t k_group = packed.grouping.k_group;
  for (int64_t place = 0; target.row_groups != nullptr && place < packed.k; ++place) {
    target.row_groups[row_at(packed.row_order, place)] = static_cast<int32_t>(place / k_group);
  }
  Span span{};
  for (int64_t matrix = 0; packed.matrix_bytes() > 0 && matrix < packed.count; ++matrix) {
    for (int64_t j = 0; j < packed.n; ++j) {
      for (int64_t group = 0; group * k_group < packed.k; ++group) {
        const auto place = [&](const UnpackTarget& to) {
          return to.b.writable_at(group, j) + matrix * to.matrix_stride;
        };
        read_scales(format, packed.panel_of(matrix, j) + format.panel_bytes(group * k_group),
                    static_cast<int>(j % kPanelColumns), span);
        if (target.scales.b.type == Type::f32) {
          store(place(target.scales), load_scale(span.scale, format.scale_type));
        } else if (target.scales.b) {
          store(place(target.scales), load<uint16_t>(span.scale));
        }
        if (!target.zero_points.b) continue;
        store<int32_t>(place(target.zero_points), span.zero_point - code_bias(format, packed.type));
      }
    }
  }
}

void unpack_grouped(const gemm8_packed& packed, const UnpackTarget& target) {
  const GroupFormat& format = packed.grouping.format;
  const int bias = code_bias(format, packed.type);
  Span span{};
  float values[kMostSpan] = {};
  for (int64_t matrix = 0; packed.k > 0 && packed.n > 0 && matrix < packed.count; ++matrix) {
    View b = target.b;
    b.data += matrix * target.matrix_stride;
    for (int64_t first = 0; first < packed.n; first += kPanelColumns) {
      const std::byte* from = packed.panel_of(matrix, first);
      for (int64_t k = 0; k < packed.k; k += format.span(), from += format.span_bytes()) {
        const auto count = static_cast<int>(std::min<int64_t>(format.span(), packed.k - k));
        for (int j = 0; j < kPanelColumns && first + j < packed.n; ++j) {
          read_span(format, from, j, span);
          if (b.type == Type::f32) dequantize(format, span, count, values);
          for (int i = 0; i < count; ++i) {
            std::byte* to = b.writable_at(row_at(packed.row_order, k + i), first + j);
            b.type == Type::f32 ? store(to, values[i]) : store<uint8_t>(to, span.codes[i] - bias);
          }
        }
      }
    }
  }
}

void select_grouped(const gemm8_packed& from, std::span<const int32_t> columns,
                    const gemm8_packed& to) {
  const GroupFormat& format = from.grouping.format;
  Span span{};
  if (from.row_order != nullptr) std::copy_n(from.row_order, from.k, writable(to.row_order));
  for_each_new_panel(to, [&](int64_t matrix, int64_t first, int count, std::byte* panel) {
    for (int j = 0; j < count; ++j) {
      const int32_t column = columns[first + j];
      const std::byte* source = from.panel_of(matrix, column);
      for (int64_t place = 0; place < to.panel_size(); place += format.span_bytes()) {
        read_span(format, source + place, column % kPanelColumns, span);
        write_span(format, span, j, panel + place);
      }
    }
  });
}

}  // namespace gemm8::detail
