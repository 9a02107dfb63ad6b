#include "src/weights/grouped.hpp"

#include <cmath>
#include <vector>

#include "src/base/error.hpp"
#include "src/quantize/range.hpp"
#include "src/weights/gguf.hpp"
#include "src/weights/spans.hpp"

namespace gemm8::detail {
namespace {

View of_matrix(View view, int64_t matrix) {
  if (view.data != nullptr && view.batch_strides != nullptr && matrix > 0) {
    view.data += matrix * view.batch_strides[0] * size_of(view.type);
  }
  return view;
}

// What makes the codes unsigned.
int code_bias(const GroupFormat& format, Type type) {
  return type == Type::s8 ? 1 << (format.bits - 1) : 0;
}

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

// Packs one matrix of integers or floats, a group of one column at a time.
class GroupPacker {
 public:
  GroupPacker(const PackSource& source, int64_t matrix, const int32_t* order)
      : source_(source),
        format_(source.shape.grouping.format),
        b_(of_matrix(source.b, matrix)),
        scale_(of_matrix(source.scale, matrix)),
        zero_point_(of_matrix(source.zero_point, matrix)),
        bias_(code_bias(format_, source.shape.type)),
        order_(order) {}

  void pack_group(int64_t group, int64_t column, std::byte* panel) {
    const int64_t k_group = source_.shape.grouping.k_group;
    const int64_t first = group * k_group, end = std::min(first + k_group, source_.shape.k);
    find_scale(group, column, is_byte(b_.type) ? Extent{} : extent_of(first, end, column));
    for (int64_t k = first; k < end; k += format_.span()) {
      const auto count = static_cast<int>(std::min<int64_t>(format_.span(), end - k));
      is_byte(b_.type) ? copy_codes(k, column, count) : round_codes(k, column, count);
      std::fill(span_.codes + count, span_.codes + format_.span(), 0);
      write_span(format_, span_, static_cast<int>(column % kPanelColumns),
                 panel + (k >> format_.span_shift) * format_.span_bytes());
    }
  }

 private:
  const std::byte* at(int64_t place, int64_t column) const {
    return b_.at(row_at(order_, place), column);
  }

  Extent extent_of(int64_t first, int64_t end, int64_t column) const {
    Extent extent;
    for (int64_t place = first; place < end; ++place) {
      if (const float value = load_float(at(place, column), b_.type); std::isfinite(value)) {
        extent = join(extent, {value, value});
      } else if (source_.refuses_nan) {
        fail(GEMM8_INVALID_ARGUMENT, "b holds NaN or an infinity in column %ld", column);
      }
    }
    return extent;
  }

  void find_scale(int64_t group, int64_t column, Extent extent) {
    int64_t zero_point = 0;
    if (scale_) {
      std::memcpy(span_.scale, scale_.at(group, column), format_.scale_size());
      if (zero_point_) zero_point = load_integer(zero_point_.at(group, column), zero_point_.type);
    } else {
      const Quantizer found = quantizer_for(extent, source_.quantization.range, format_.bits);
      store(span_.scale, found.scale);
      zero_point = found.zero_point;
    }
    if (zero_point < -bias_ || zero_point > UINT8_MAX - bias_) {
      fail(GEMM8_INVALID_ARGUMENT,
           "zero_point is %ld in group %ld of column %ld; it must be from %d to %d", zero_point,
           group, column, -bias_, UINT8_MAX - bias_);
    }
    span_.zero_point = static_cast<uint8_t>(zero_point + bias_);
  }

  void copy_codes(int64_t first, int64_t column, int count) {
    const int most = format_.most_value();
    for (int i = 0; i < count; ++i) {
      const int code = load_integer(at(first + i, column), b_.type) + bias_;
      if (code < 0 || code > most) {
        fail(GEMM8_INVALID_ARGUMENT,
             "b is %d in row %ld of column %ld; with %d bits it must be from %d to %d",
             code - bias_, row_at(order_, first + i), column, format_.bits, -bias_, most - bias_);
      }
      span_.codes[i] = static_cast<uint8_t>(code);
    }
  }

  void round_codes(int64_t first, int64_t column, int count) {
    const float scale = load_scale(span_.scale, format_.scale_type);
    const auto most = static_cast<float>(format_.most_value());
    const auto zero_point = static_cast<float>(span_.zero_point);
    for (int i = 0; i < count; ++i) {
      const float ratio = load_float(at(first + i, column), b_.type) / scale;
      const float code = (std::isnan(ratio) ? 0 : std::rint(ratio)) + zero_point;
      span_.codes[i] = static_cast<uint8_t>(std::clamp(code, 0.0F, most));
    }
  }

  const PackSource& source_;
  const GroupFormat format_;
  const View b_, scale_, zero_point_;
  const int bias_;
  const int32_t* order_;
  Span span_{};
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

std::unique_ptr<gemm8_packed> pack_grouped(const PackSource& source) {
  const PackedShape& shape = source.shape;
  std::unique_ptr<gemm8_packed> packed = allocate_packed(shape);
  for (int64_t matrix = 0; source.bias && shape.n > 0 && matrix < shape.count; ++matrix) {
    const View bias = of_matrix(source.bias, matrix);
    float* to = writable(packed->bias) + matrix * packed->padded_n();
    for (int64_t j = 0; j < shape.n; ++j) to[j] = load_float(bias.at(0, j), bias.type);
  }
  if (shape.grouping.gguf != nullptr) {
    import_gguf(source.b.data, *packed);
    return packed;
  }
  if (source.row_groups != nullptr) {
    order_rows(source.row_groups, shape.k, shape.grouping.k_group, writable(packed->row_order));
  }
  for_each_new_panel(*packed, [&](int64_t matrix, int64_t first, int columns, std::byte* panel) {
    GroupPacker packer(source, matrix, packed->row_order);
    for (int64_t group = 0; group < ceil_div(shape.k, shape.grouping.k_group); ++group) {
      for (int j = 0; j < columns; ++j) packer.pack_group(group, first + j, panel);
    }
  });
  return packed;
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
