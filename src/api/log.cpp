// Writes descriptors in the case format (docs/case-format.md). The driver's printer leaves out what
// it can; this one spells out whatever a reader might otherwise take a default for.
#include "src/api/log.hpp"

#include <algorithm>
#include <charconv>
#include <span>
#include <string_view>

#include "src/base/scalar.hpp"
#include "src/base/words.hpp"
#include "src/epilogue/ops.hpp"
#include "src/os/process.hpp"
#include "src/weights/gguf.hpp"
#include "src/weights/grouped.hpp"

namespace gemm8::detail {
namespace {

// A matrix with its defaults filled in, and tight strides where the caller's are never used.
struct Strides {
  int64_t row, column;
  int64_t rows, columns;

  template <class Matrix>
  Strides(const Matrix& matrix, int64_t row_count, int64_t column_count)
      : row(matrix.row_stride), column(matrix.col_stride), rows(row_count), columns(column_count) {
    const bool is_empty = rows == 0 || columns == 0;
    if (is_empty || columns == 1 || column == 0) column = 1;
    if (is_empty || (rows > 1 && row == 0)) row = std::max<int64_t>(columns, 1) * column;
    if (rows == 1 && !is_empty) row = column == 1 ? columns : 1;
  }

  bool by_columns() const { return row == 1 && (column != 1 || columns > 1); }
  bool has_leading_dimension() const { return column == 1 || row == 1; }
};

// What the fields of the record need to know.
struct Record {
  int64_t m, n, k;
  Strides a, b, c;
  gemm8_type a_type, b_type, c_type;  // no b_type for the elementwise pass
  const gemm8_packed* packed = nullptr;
};

class Line {
 public:
  // `batch` holds the dimensions that batch strides refer to.
  Line(const Record& record, const void* c, std::span<const int64_t> batch)
      : record_(record), c_(c), batch_(batch) {
    const bool by_columns = record.c.by_columns();
    const bool has_b = record.b_type != 0;
    put(by_columns ? "c" : "r", record.a.by_columns() != by_columns ? " t" : " n",
        has_b && record.b.by_columns() != by_columns ? " t" : " n",
        record.packed != nullptr ? " n r " : " n n ", record.m, " ", record.n, " ", record.k);
    for (const Strides* strides : {&record.a, &record.b, &record.c}) {
      if (strides == &record.b && !has_b) {
        put(" 0");
      } else if (strides->has_leading_dimension()) {
        put(" ", strides->by_columns() ? strides->column : strides->row);
      } else {
        put(" -");
      }
    }
    put(" ", kTypeWords[record.a_type], kTypeWords[record.b_type], has_b ? "s32o" : "o",
        kTypeWords[record.c_type]);
    other_strides("a_strides=", record.a);
    other_strides("b_strides=", record.b);
    other_strides("c_strides=", record.c);
  }

  template <class... Parts>
  void put(const Parts&... parts) {
    (put_part(parts), ...);
  }

  template <class... Parts>
  void key(const Parts&... parts) {
    put(has_keys_ ? "," : ":", parts...);
    has_keys_ = true;
  }

  void batch_strides(const int64_t* strides, int64_t unit = 1) {
    const bool is_empty = std::count(batch_.begin(), batch_.end(), 0) > 0;
    for (size_t i = 0; i < batch_.size(); ++i) {
      const bool is_used = strides != nullptr && batch_[i] > 1 && !is_empty;
      put(i == 0 ? "" : "x", is_used ? strides[i] * unit : 0);
    }
  }

  void operand(const char* name, const gemm8_operand& operand, bool is_integer = false) {
    if (operand.form == 0) return;
    key(name, "=");
    operand_text(operand, is_integer);
  }

  // B's scale and zero point, and the bias, from the descriptor or else from the packed weights.
  void weight_operands(gemm8_operand scale, gemm8_operand zero_point, gemm8_operand bias,
                       bool packs_bias) {
    if (record_.packed != nullptr && record_.packed->grouping.format) {
      return grouped_weights(*record_.packed, bias);
    }
    if (const gemm8_packed* packed = record_.packed) {
      const auto is_packed = [](gemm8_operand& operand, const void* values) {
        if (operand.form != 0 || values == nullptr) return false;
        operand = {.form = GEMM8_PER_COLUMN};
        return true;
      };
      const bool call_has_none =
          scale.form == 0 && zero_point.form == 0 && (bias.form == 0 || !packs_bias);
      const bool has_scale = is_packed(scale, packed->scales);
      const bool has_zero_point = is_packed(zero_point, packed->zero_points);
      const bool has_bias = is_packed(bias, packed->bias);
      if (call_has_none && (has_scale || has_zero_point || has_bias)) key("pack_operands");
    }
    if (scale.form == 0) key("b_scale=none");
    operand("b_scale", scale);
    operand("b_zp", zero_point, true);
    operand("bias", bias);
  }

  // All of it but the bias.
  void epilogue(const gemm8_epilogue& epilogue) {
    operand("offset", epilogue.offset, true);
    if (epilogue.accumulate != 0) key("accumulate");
    for (int i = 0; i < epilogue.post_op_count; ++i) post_op(epilogue.post_ops[i]);
    operand("c_scale", epilogue.c_scale);
    operand("c_zp", epilogue.c_zero_point, true);
    if (is_byte(static_cast<Type>(record_.c_type))) key("scale=none");
  }

  // One write, so that lines from several threads do not mix.
  void finish(const gemm8_call_info& info, double seconds) {
    put(has_keys_ ? "" : ":none", " # gemm8 isa=", name_of(static_cast<Isa>(info.isa)),
        " method=", info.method, " threads=", info.threads, " blocks=", info.block_m, "x",
        info.block_n, "x", info.block_k, " workspace=", info.workspace_bytes,
        " seconds=", static_cast<float>(seconds), "\n");
    write_to_standard_error({text_.data(), size_});
  }

 private:
  template <class Part>
  void put_part(const Part& part) {
    char* const next = text_.data() + size_;
    if constexpr (std::is_arithmetic_v<Part>) {
      size_ += std::to_chars(next, text_.data() + text_.size(), part).ptr - next;
    } else {
      size_ += std::string_view(part).copy(next, text_.size() - size_);
    }
  }

  // A record has no place for a b_scale beside those of the groups.
  void grouped_weights(const gemm8_packed& packed, gemm8_operand bias) {
    const auto& [format, k_group, gguf, is_reordered] = packed.grouping;
    if (gguf != nullptr) {
      key("gguf=", gguf->name);
    } else {
      key("k_group=", k_group, ",bits=", int{format.bits}, is_reordered ? ",g_idx" : "",
          ",b_scale=matrix:", name_of(type_of(format.scale_type)));
      if (format.has_zero_points) key("b_zp=matrix");
    }
    if (bias.form == 0 && packed.bias != nullptr) {
      key("pack_operands");
      bias.form = GEMM8_PER_COLUMN;
    }
    operand("bias", bias);
  }

  void other_strides(const char* name, const Strides& strides) {
    if (!strides.has_leading_dimension()) key(name, strides.row, "x", strides.column);
  }

  void operand_text(const gemm8_operand& operand, bool is_integer, bool may_be_c = false) {
    const bool is_c =
        may_be_c && operand.form == GEMM8_MATRIX && operand.data == c_ && c_ != nullptr;
    put(is_c ? "c" : kFormWords[operand.form]);
    if (operand.form == 0) return;
    const gemm8_type usual = is_integer ? GEMM8_S32 : GEMM8_F32;
    const gemm8_type type = operand.type == 0 ? usual : operand.type;
    if (type != usual || is_c) put(":", kTypeWords[type]);
    if (is_c) return;
    if (operand.k_group > 0) put(":group@", operand.k_group);
    if (operand.form == GEMM8_MATRIX) {
      const Strides strides(operand, record_.m,
                            operand.k_group > 0 ? ceil_div(record_.k, operand.k_group) : record_.n);
      put(":strides@", strides.row, "x", strides.column);
    }
    if (operand.batch_strides != nullptr && !batch_.empty()) {
      put(":batch@");
      batch_strides(operand.batch_strides);
    } else if (is_integer && operand.form == GEMM8_SCALAR) {
      put(":", load_integer(operand.data, static_cast<Type>(type)));
    }
  }

  void post_op(const gemm8_post_op& post_op) {
    const PostOpRow& row = post_op_row(post_op.op);
    key(row.name, row.operands + row.parameters > 0 ? "=" : "");
    if (row.parameters > 0) put(post_op.alpha);
    if (row.parameters > 1) put(":", post_op.beta);
    if (post_op.op == GEMM8_OP_SUM && post_op.operand.type != 0) {
      put(":", kTypeWords[post_op.operand.type]);
    }
    if (row.operands > 0) operand_text(post_op.operand, false, true);
    if (row.operands > 1 && post_op.operand2.form != 0) {
      put("/");
      operand_text(post_op.operand2, false, true);
    }
  }

  const Record& record_;
  const void* c_;
  std::span<const int64_t> batch_;
  bool has_keys_ = false;
  size_t size_ = 0;
  // 43 operands and matrices, each with 12 strides of 20 characters, fit with room to spare.
  std::array<char, 16384> text_;
};

gemm8_type type_in_records(const gemm8_packed& packed) {
  return packed.grouping.gguf != nullptr ? GEMM8_S8 : static_cast<gemm8_type>(packed.type);
}

Record record_of(const gemm8_matmul_desc& desc, const gemm8_packed* packed) {
  return {desc.m,
          desc.n,
          desc.k,
          {desc.a, desc.m, desc.k},
          {packed != nullptr ? gemm8_matrix{} : desc.b, desc.k, desc.n},
          {desc.c, desc.m, desc.n},
          desc.a.type,
          packed != nullptr ? type_in_records(*packed) : desc.b.type,
          desc.c.type,
          packed};
}

void put_quantization(Line& line, const gemm8_matrix& a, const gemm8_quantization& quantization,
                      bool propagates_nan) {
  if (is_byte(static_cast<Type>(a.type))) return;
  const auto [range, form, type, narrow] = quantization;
  line.key("a_quant=", kRangeWords[range]);
  if (form != 0) line.put(":", kFormWords[form]);
  if (type != 0) line.put(":", kTypeWords[type]);
  if (narrow != 0) line.put(":narrow");
  if (propagates_nan) line.key("propagate_nan");
}

void put_geometry(Line& line, const gemm8_convolution_desc& desc) {
  const auto put_axes = [&](int64_t depth, int64_t height, int64_t width, int64_t least = 0) {
    if (desc.kernel_depth > 0) line.put(std::max(depth, least), "x");
    line.put(std::max(height, least), "x", std::max(width, least));
  };
  line.key("conv=", desc.batch, "x");
  put_axes(desc.depth, desc.height, desc.width);
  line.put("x", desc.in_channels, ",kernel=");
  put_axes(desc.kernel_depth, desc.kernel_height, desc.kernel_width);
  line.key("stride=");
  put_axes(desc.stride_depth, desc.stride_height, desc.stride_width, 1);
  line.key("dilation=");
  put_axes(desc.dilation_depth, desc.dilation_height, desc.dilation_width, 1);
  line.key("pad=");
  if (desc.padding != GEMM8_PAD_GIVEN) return line.put(kPaddingWords[desc.padding]);
  put_axes(desc.pad_front, desc.pad_top, desc.pad_left);
  line.put("x");
  put_axes(desc.pad_back, desc.pad_bottom, desc.pad_right);
}

void put_arithmetic(Line& line, const gemm8_matmul_desc& desc) {
  const bool is_by_span = desc.a_quantization.range == GEMM8_RANGE_GIVEN && desc.a_scale.form == 0;
  constexpr gemm8_quantization kBySpan{GEMM8_RANGE_SYMMETRIC, GEMM8_MATRIX};
  put_quantization(line, desc.a, is_by_span ? kBySpan : desc.a_quantization,
                   desc.propagate_nan != 0);
  line.operand("a_scale", desc.a_scale);
  line.operand("a_zp", desc.a_zero_point, true);
  line.weight_operands(desc.b_scale, desc.b_zero_point, desc.epilogue.bias, true);
  line.epilogue(desc.epilogue);
}

}  // namespace

void log_call(const gemm8_matmul_desc& desc, const gemm8_call_info& info, double seconds) noexcept {
  const Record record = record_of(desc, desc.packed_b);
  Line line(record, desc.c.data, {desc.batch_dims, static_cast<size_t>(desc.batch_rank)});
  if (desc.batch_rank > 0) {
    line.key("batch=", desc.batch_dims[0]);
    for (int i = 1; i < desc.batch_rank; ++i) line.put("x", desc.batch_dims[i]);
    line.key("a_batch=");
    line.batch_strides(desc.a.batch_strides);
    line.key("b_batch=");
    line.batch_strides(desc.b.batch_strides, desc.packed_b != nullptr ? desc.k * desc.n : 1);
    line.key("c_batch=");
    line.batch_strides(desc.c.batch_strides);
  }
  put_arithmetic(line, desc);
  line.finish(info, seconds);
}

void log_call(const gemm8_group& group, const gemm8_call_info& info, double seconds) noexcept {
  if (group.count == 0) return;
  const gemm8_matmul_desc& desc = *group.desc;
  const gemm8_packed* shared = group.b == nullptr ? desc.packed_b : nullptr;
  const Record record = record_of(desc, group.packed_b != nullptr ? group.packed_b[0] : shared);
  Line line(record, nullptr, {&group.count, 1});
  line.key("pointers=", group.count);
  if (group.b == nullptr && group.packed_b == nullptr) line.key("shared_b");
  put_arithmetic(line, desc);
  line.finish(info, seconds);
}

void log_call(const gemm8_elementwise_desc& desc, const gemm8_call_info& info,
              double seconds) noexcept {
  const Record record{desc.m,
                      desc.n,
                      0,
                      {desc.input, desc.m, desc.n},
                      {gemm8_matrix{}, 0, 0},
                      {desc.output, desc.m, desc.n},
                      desc.input.type,
                      0,
                      desc.output.type};
  Line line(record, desc.output.data, {});
  if (desc.input.data == desc.output.data && desc.m > 0 && desc.n > 0) line.key("in_place");
  line.operand("a_scale", desc.scale);
  line.operand("a_zp", desc.zero_point, true);
  line.operand("bias", desc.epilogue.bias);
  line.epilogue(desc.epilogue);
  line.finish(info, seconds);
}

void log_call(const gemm8_convolution_desc& desc, const gemm8_call_info& info,
              double seconds) noexcept {
  const auto or_1 = [](int64_t value) { return value == 0 ? 1 : value; };
  int64_t depth = 0;
  int64_t height = 0;
  int64_t width = 0;
  gemm8_convolution_output_depth(&desc, &depth);
  gemm8_convolution_output_size(&desc, &height, &width);
  const int64_t m = desc.batch * depth * height * width;
  const int64_t planes = desc.batch * (desc.kernel_depth > 0 ? desc.depth : 1);
  const int64_t n = desc.out_channels;
  const int64_t k = or_1(desc.kernel_depth) * desc.kernel_height * desc.kernel_width *
                    (desc.in_channels / or_1(desc.groups));
  const gemm8_packed* packed = desc.packed_filter;
  Record record{m,
                n,
                k,
                {desc.input, planes * desc.height * desc.width, desc.in_channels},
                {gemm8_matrix{}, k, n},
                {desc.output, m, n},
                desc.input.type,
                packed != nullptr ? static_cast<gemm8_type>(packed->type) : desc.filter_type,
                desc.output.type,
                packed};
  record.b.row = 1;
  record.b.column = or_1(k);
  Line line(record, desc.output.data, {});
  put_geometry(line, desc);
  line.key("groups=", or_1(desc.groups));
  put_quantization(line, desc.input, desc.input_quantization, desc.propagate_nan != 0);
  line.operand("a_scale", desc.input_scale);
  line.operand("a_zp", desc.input_zero_point, true);
  line.weight_operands(desc.filter_scale, desc.filter_zero_point, desc.epilogue.bias, false);
  line.epilogue(desc.epilogue);
  line.finish(info, seconds);
}

}  // namespace gemm8::detail
