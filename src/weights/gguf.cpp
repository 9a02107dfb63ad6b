#include "src/weights/gguf.hpp"

#include <string>
#include <string_view>
#include <utility>

#include "src/base/error.hpp"
#include "src/weights/format.hpp"
#include "src/weights/spans.hpp"

namespace gemm8::detail {
namespace {

// Says where a block keeps `width` bits of each of `count` bytes of a Span. The values fill `run`
// bytes from bit `shift` up, then the next bits of the same bytes, and then the next `run` bytes.
struct Field {
  int target = 0;  // in the Span
  int count = 0;
  int source = 0;  // in the block
  int width = 8;
  int run = count;
  int first_bit = 0;  // of the value
  int shift = 0;
};

struct Layout {
  GgufType type;
  std::array<Field, 12> fields;
  uint8_t sub_scale_bias = 0;  // the block holds s plus this
  bool negates_offset = false;
};

constexpr int kQ = offsetof(Span, codes), kS = offsetof(Span, sub_scales),
              kT = offsetof(Span, sub_offsets), kD = offsetof(Span, scale),
              kE = offsetof(Span, offset);

constexpr GroupFormat of_32(uint8_t bits, uint8_t zero_point, CodeTable table = CodeTable::none) {
  return {.bits = bits,
          .span_shift = 5,
          .table = table,
          .zero_point = zero_point,
          .scale_type = table == CodeTable::mxfp4 ? ScaleType::power_of_two : ScaleType::f16,
          .has_offsets = zero_point == 0};
}

constexpr GroupFormat of_256(uint8_t bits, uint8_t zero_point, uint8_t sub_block) {
  return {.bits = bits,
          .span_shift = 8,
          .zero_point = zero_point,
          .scale_type = ScaleType::f16,
          .has_offsets = zero_point == 0,
          .sub_block = sub_block,
          .shares_sub_bytes = bits == 2};
}

// Q4_K and Q5_K begin with d, -e, and twelve bytes that hold eight s and eight t of six bits.
constexpr Layout with_six_bit_scales(const GgufType& type, Field low, Field high = {}) {
  return {type,
          {{{kD, 2, 0},
            {kE, 2, 2},
            {kS, 4, 4, 6},
            {kT, 4, 8, 6},
            {kS + 4, 4, 12, 4},
            {kT + 4, 4, 12, 4, 4, 0, 4},
            {kS + 4, 4, 4, 2, 4, 4, 6},
            {kT + 4, 4, 8, 2, 4, 4, 6},
            low,
            high}},
          0,
          true};
}

constexpr Layout kLayouts[] = {
    {{"Q4_0", 2, 18, of_32(4, 8)}, {{{kD, 2, 0}, {kQ, 32, 2, 4, 16}}}},
    {{"Q4_1", 3, 20, of_32(4, 0)}, {{{kD, 2, 0}, {kE, 2, 2}, {kQ, 32, 4, 4, 16}}}},
    {{"Q5_0", 6, 22, of_32(5, 16)}, {{{kD, 2, 0}, {kQ, 32, 6, 4, 16}, {kQ, 32, 2, 1, 1, 4}}}},
    {{"Q5_1", 7, 24, of_32(5, 0)},
     {{{kD, 2, 0}, {kE, 2, 2}, {kQ, 32, 8, 4, 16}, {kQ, 32, 4, 1, 1, 4}}}},
    {{"Q8_0", 8, 34, of_32(8, 128)}, {{{kD, 2, 0}, {kQ, 32, 2}}}},
    {{"Q2_K", 10, 84, of_256(2, 0, 16)},
     {{{kS, 16, 0, 4}, {kT, 16, 0, 4, 16, 0, 4}, {kQ, 256, 16, 2, 32}, {kD, 2, 80}, {kE, 2, 82}}},
     0,
     true},
    {{"Q3_K", 11, 110, of_256(3, 4, 16)},
     {{{kQ, 256, 32, 2, 32},
       {kQ, 256, 0, 1, 32, 2},
       {kS, 16, 96, 4, 8},
       {kS, 16, 104, 2, 4, 4},
       {kD, 2, 108}}},
     32},
    with_six_bit_scales({"Q4_K", 12, 144, of_256(4, 0, 32)}, {kQ, 256, 16, 4, 32}),
    with_six_bit_scales({"Q5_K", 13, 176, of_256(5, 0, 32)}, {kQ, 256, 48, 4, 32},
                        {kQ, 256, 16, 1, 32, 4}),
    {{"Q6_K", 14, 210, of_256(6, 32, 16)},
     {{{kQ, 256, 0, 4, 64}, {kQ, 256, 128, 2, 32, 4}, {kS, 16, 192}, {kD, 2, 208}}}},
    {{"IQ4_NL", 20, 18, of_32(4, 128, CodeTable::iq4_nl)}, {{{kD, 2, 0}, {kQ, 32, 2, 4, 16}}}},
    {{"MXFP4", 39, 17, of_32(4, 12, CodeTable::mxfp4)}, {{{kD, 1, 0}, {kQ, 32, 1, 4, 16}}}},
};

// Calls visit(place in the Span, place in the block, shift there) for each run of values.
template <class Visit>
void for_each_run(const Field& field, Visit&& visit) {
  const int per_byte = 8 / field.width;
  const int runs = field.count == 0 ? 0 : field.count / field.run;
#pragma GCC unroll 8
  for (int i = 0; i < runs; ++i) {
    visit(field.target + i * field.run, field.source + i / per_byte * field.run,
          field.shift + i % per_byte * field.width);
  }
}

// Between the block's conventions and the Span's. `sign` is 1 towards the block, and -1 from it.
void convert(const Layout& layout, int sign, Span& span) {
  for (uint8_t& s : span.sub_scales) s += sign * layout.sub_scale_bias;
  if (layout.negates_offset) span.offset[1] ^= 0x80;
  for (int k = 0; layout.type.format.bits == 8 && k < kMostSliceDepth; ++k) span.codes[k] ^= 0x80;
}

// Templates, so that the compiler turns each row of the table into straight code.
template <Field kField>
void read_field(const uint8_t* __restrict block, uint8_t* __restrict span) {
  if constexpr (kField.run == 1 && kField.width == 1) {
    // Each byte of a word gets a copy of the source's, keeps its own bit, and carries it to the
    // top.
    constexpr uint64_t kOnes = 0x0101010101010101;
    for (int i = 0; i < kField.count; i += 8) {
      const uint64_t own = block[kField.source + i / 8] * kOnes & 0x8040201008040201;
      const uint64_t bits = (own + 0x7F * kOnes) >> 7 & kOnes;
      uint8_t* to = span + kField.target + i;
      store(to, load<uint64_t>(to) | bits << kField.first_bit);
    }
    return;
  }
  for_each_run(kField, [&](int target, int source, int shift) {
    for (int i = 0; i < kField.run; ++i) {
      const int part = block[source + i] >> shift & ((1 << kField.width) - 1);
      span[target + i] = kField.first_bit == 0 ? part : span[target + i] | part << kField.first_bit;
    }
  });
}

template <size_t kIndex>
[[gnu::flatten]] void import_panel(const std::byte* rows, int64_t bytes_left, int columns,
                                   int64_t blocks, std::byte* panel) {
  static constexpr Layout kLayout = kLayouts[kIndex];
  Span span{};
  for (int64_t block = 0; block < blocks; ++block, panel += kLayout.type.format.span_bytes()) {
    for (int j = 0; j < columns; ++j) {
      const std::byte* from = rows + (j * blocks + block) * kLayout.type.block_bytes;
      // Sixteen short rows defeat the CPU's prefetcher, so the next panel's are fetched in order.
      const int64_t ahead = ((blocks + block) * kPanelColumns + j) * kLayout.type.block_bytes;
      for (int line = 0; line < kLayout.type.block_bytes; line += kLineBytes) {
        __builtin_prefetch(rows + std::min(ahead + line, bytes_left - 1), 0, 2);
      }
      [&]<size_t... kFields>(std::index_sequence<kFields...>) {
        (read_field<kLayout.fields[kFields]>(reinterpret_cast<const uint8_t*>(from),
                                             reinterpret_cast<uint8_t*>(&span)),
         ...);
      }
      (std::make_index_sequence<kLayout.fields.size()>());
      convert(kLayout, -1, span);
      write_span(kLayout.type.format, span, j, panel);
    }
  }
}

constexpr auto kImporters = []<size_t... kIndices>(std::index_sequence<kIndices...>) {
  return std::array{&import_panel<kIndices>...};
}
(std::make_index_sequence<std::size(kLayouts)>());

size_t index_of(const GgufType* type) {
  return std::ranges::find(kLayouts, type, [](const Layout& layout) { return &layout.type; }) -
         kLayouts;
}

void write_block(const Layout& layout, const Span& span, std::byte* block) {
  const auto* values = reinterpret_cast<const uint8_t*>(&span);
  std::fill_n(block, layout.type.block_bytes, std::byte{0});
  for (const Field& field : layout.fields) {
    for_each_run(field, [&](int target, int source, int shift) {
      for (int i = 0; i < field.run; ++i) {
        const int part = values[target + i] >> field.first_bit & ((1 << field.width) - 1);
        block[source + i] |= static_cast<std::byte>(part << shift);
      }
    });
  }
}

}  // namespace

const GgufType& gguf_type_named(const char* name) {
  const auto upper = [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; };
  std::string names;
  for (const Layout& layout : kLayouts) {
    const std::string_view known = layout.type.name;
    if (std::ranges::equal(std::string_view(name), known, {}, upper)) return layout.type;
    names.append(names.empty() ? "" : ", ").append(known);
  }
  fail(GEMM8_INVALID_ARGUMENT, "the GGUF type \"%.32s\" is unknown; it must be one of %s", name,
       names.c_str());
}

const GgufType* gguf_type_with_id(uint32_t id) {
  for (const Layout& layout : kLayouts) {
    if (layout.type.id == id) return &layout.type;
  }
  return nullptr;
}

void import_gguf(const std::byte* tensor, const gemm8_packed& packed) {
  const GgufType& type = *packed.grouping.gguf;
  const auto importer = kImporters[index_of(&type)];
  for_each_new_panel(packed, [&](int64_t matrix, int64_t first, int columns, std::byte* panel) {
    const size_t start = gguf_bytes(type, packed.k, matrix * packed.n + first);
    const size_t end = gguf_bytes(type, packed.k, packed.count * packed.n);
    importer(tensor + start, static_cast<int64_t>(end - start), columns,
             packed.k / type.format.span(), panel);
  });
}

void export_gguf(const gemm8_packed& packed, std::byte* tensor) {
  const Layout& layout = kLayouts[index_of(packed.grouping.gguf)];
  const GroupFormat& format = layout.type.format;
  Span span{};
  for (int64_t row = 0; packed.k > 0 && row < packed.count * packed.n; ++row) {
    const int64_t column = row % packed.n;
    const std::byte* from = packed.panel_of(row / packed.n, column);
    for (int64_t k = 0; k < packed.k; k += format.span(), from += format.span_bytes()) {
      read_span(format, from, static_cast<int>(column % kPanelColumns), span);
      convert(layout, 1, span);
      write_block(layout, span, tensor);
      tensor += layout.type.block_bytes;
    }
  }
}

}  // namespace gemm8::detail
