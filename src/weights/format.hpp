// The image of packed weights, which is the same in memory and on disk: docs/packed-format.md.
#pragma once

#include <array>
#include <optional>

#include "src/weights/packed.hpp"

namespace gemm8::detail {

constexpr std::array<uint8_t, 8> kPackedMagic = {0x89, 'G', 'E', 'M', 'M', '8', '\r', '\n'};
constexpr uint64_t kPackedVersion = 1;
constexpr uint64_t kSectionAlignment = 64;
constexpr uint32_t kMaxSections = 256;

struct PackedHeader {
  std::array<uint8_t, 8> magic;
  uint64_t version;
  uint64_t checksum;  // of all that follows it. Worked out only when the image is written out
  uint64_t image_bytes;
  int64_t k;
  int64_t n;
  int64_t count;
  int64_t k_group;  // 0 unless the weights are grouped
  int32_t type;
  uint32_t weight_bits;
  uint32_t section_count;
  uint32_t gguf_type;   // ggml's number, or 0
  uint32_t scale_type;  // both for other grouped weights
  uint32_t has_zero_points;
  std::array<uint32_t, 10> reserved;
};
static_assert(sizeof(PackedHeader) == 128);

enum class Section : uint32_t { panels = 1, column_sums, scales, zero_points, bias, row_order };
constexpr Section kSections[] = {Section::panels,      Section::column_sums, Section::scales,
                                 Section::zero_points, Section::bias,        Section::row_order};

// A reader that does not know the section's kind must refuse the image.
constexpr uint32_t kSectionIsRequired = 1;

// These follow the header, in the order of their offsets.
struct SectionEntry {
  Section kind;
  uint32_t flags;
  uint64_t offset;
  uint64_t bytes;
};
static_assert(sizeof(SectionEntry) == 24);

// What an image holds, without the values.
struct PackedShape {
  int64_t k = 0;
  int64_t n = 0;
  int64_t count = 0;
  Type type = Type::none;
  bool has_scales = false;
  bool has_zero_points = false;
  bool has_bias = false;
  Grouping grouping{};
};

// Empty if it is more than any address space.
std::optional<uint64_t> section_bytes(const PackedShape& shape, Section kind);
size_t image_bytes(const PackedShape& shape);

// A handle on a new image. The caller writes every byte of the panels; the arrays start as zeros.
// It lies at `place`, which is aligned and has room, unless that is null.
std::unique_ptr<gemm8_packed> allocate_packed(const PackedShape& shape, std::byte* place = nullptr);

// For filling in what allocate_packed gave, before anyone shares it.
template <class T>
T* writable(const T* section) {
  return const_cast<T*>(section);
}

// Calls fill(matrix, first column, columns, panel) for each panel of new weights that has bytes.
// The columns past n are zeros already.
template <class Fill>
void for_each_new_panel(const gemm8_packed& packed, Fill&& fill) {
  for (int64_t matrix = 0; packed.matrix_bytes() > 0 && matrix < packed.count; ++matrix) {
    for (int64_t first = 0; first < packed.n; first += kPanelColumns) {
      const auto columns = static_cast<int>(std::min<int64_t>(kPanelColumns, packed.n - first));
      std::byte* panel = writable(packed.panel_of(matrix, first));
      if (columns < kPanelColumns) std::fill_n(panel, packed.panel_size(), std::byte{0});
      fill(matrix, first, columns, panel);
    }
  }
}

// The size of the image at the start of `size` bytes of any alignment. Fails as open_image does.
size_t measure_image(const std::byte* image, size_t size, const char* source);

// A handle on the image that starts at `image`, which is aligned and has `size` readable bytes.
// Trusts none of them: fails with GEMM8_BAD_FORMAT, naming `source`. Leaves `storage` empty.
std::unique_ptr<gemm8_packed> open_image(const std::byte* image, size_t size, bool verify_checksum,
                                         const char* source);

// The header as it is written out, with its checksum.
PackedHeader sealed_header(const gemm8_packed& packed);

}  // namespace gemm8::detail
