#include "src/weights/format.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>
static_assert(XXH_VERSION_NUMBER >= 800, "XXH3 gives other checksums before xxHash 0.8.0");

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "src/base/architecture.hpp"
#include "src/base/cpu_features.hpp"
#include "src/base/error.hpp"
#include "src/base/scalar.hpp"
#include "src/os/memory.hpp"
#include "src/weights/gguf.hpp"
#include "src/weights/grouped.hpp"
#include "src/weights/x86/checksum.hpp"

namespace gemm8::detail {
namespace {

constexpr uint64_t kMaxSectionBytes = uint64_t{1} << 56;
constexpr uint32_t kWeightBits = 8;

uint64_t checksum_of(const std::byte* image, size_t size) {
  constexpr size_t kStart = offsetof(PackedHeader, image_bytes);
  if constexpr (kIsX86) {
    if ((cpu_features() & feature::kAvx2) != 0)
      return xxh3_with_avx2(image + kStart, size - kStart);
  }
  return XXH3_64bits(image + kStart, size - kStart);
}

const char* name_of(Section kind) {
  constexpr const char* kNames[] = {"",     "panels",   "column sums", "scales", "zero points",
                                    "bias", "row order"};
  return kNames[static_cast<int>(kind)];
}

bool holds(const PackedShape& shape, Section kind) {
  if (kind == Section::column_sums) return !shape.grouping.format;
  if (kind == Section::row_order) return shape.grouping.is_reordered;
  if (kind == Section::scales) return shape.has_scales;
  if (kind == Section::zero_points) return shape.has_zero_points;
  return kind != Section::bias || shape.has_bias;
}

// The start of an image, as this version writes it.
struct Directory {
  PackedHeader header;
  SectionEntry sections[std::size(kSections) - 1];  // no weights have column sums and a row order
};
constexpr uint64_t kDirectoryBytes = round_up(sizeof(Directory), kSectionAlignment);

Directory lay_out(const PackedShape& shape) {
  Directory directory{.header = {.magic = kPackedMagic,
                                 .version = kPackedVersion,
                                 .image_bytes = kDirectoryBytes,
                                 .k = shape.k,
                                 .n = shape.n,
                                 .count = shape.count,
                                 .type = static_cast<int32_t>(shape.type),
                                 .weight_bits = kWeightBits}};
  PackedHeader& header = directory.header;
  if (const auto& [format, k_group, gguf, is_reordered] = shape.grouping; format) {
    header.k_group = k_group;
    header.weight_bits = format.bits;
    header.gguf_type = gguf != nullptr ? gguf->id : 0;
    header.scale_type = gguf != nullptr ? 0 : static_cast<uint32_t>(type_of(format.scale_type));
    header.has_zero_points = format.has_zero_points ? 1 : 0;
  }
  for (const Section kind : kSections) {
    if (!holds(shape, kind)) continue;
    const std::optional<uint64_t> bytes = section_bytes(shape, kind);
    if (!bytes) {
      fail(GEMM8_INVALID_ARGUMENT, "count %ld, k %ld and n %ld overflow the address space",
           shape.count, shape.k, shape.n);
    }
    directory.sections[header.section_count++] = {kind, kSectionIsRequired, header.image_bytes,
                                                  *bytes};
    header.image_bytes += round_up(static_cast<int64_t>(*bytes), kSectionAlignment);
  }
  return directory;
}

// What must hold before the rest can be read at all.
PackedHeader check_envelope(const std::byte* image, size_t size, const char* source) {
  const size_t magic_bytes = std::min(size, kPackedMagic.size());
  if (size > 0 && std::memcmp(image, kPackedMagic.data(), magic_bytes) != 0) {
    fail(GEMM8_BAD_FORMAT, "%s does not hold gemm8 packed weights: wrong magic number", source);
  }
  if (size < sizeof(PackedHeader)) {
    fail(GEMM8_BAD_FORMAT, "%s is truncated: it has %zu bytes, and the header alone has %zu",
         source, size, sizeof(PackedHeader));
  }
  const auto header = load<PackedHeader>(image);
  if (header.version != kPackedVersion) {
    fail(GEMM8_BAD_FORMAT, "%s has format version %lu; this library reads version %lu", source,
         header.version, kPackedVersion);
  }
  if (header.image_bytes > size) {
    fail(GEMM8_BAD_FORMAT, "%s is truncated: it has %zu of its %lu bytes", source, size,
         header.image_bytes);
  }
  if (header.section_count > kMaxSections ||
      header.image_bytes < sizeof header + header.section_count * sizeof(SectionEntry)) {
    fail(GEMM8_BAD_FORMAT, "%s is corrupt: a table of %u sections does not fit", source,
         header.section_count);
  }
  return header;
}

// Empty if the header holds what this version never writes.
std::optional<Grouping> grouping_of(const PackedHeader& header) {
  const uint32_t bits = header.weight_bits;
  if (header.scale_type == 0 && header.has_zero_points == 0) {
    if (header.gguf_type == 0 && header.k_group == 0 && bits == kWeightBits) return Grouping{};
    const GgufType* type = gguf_type_with_id(header.gguf_type);
    if (type == nullptr || bits != type->format.bits || header.k_group != type->format.span() ||
        header.k % header.k_group != 0) {
      return std::nullopt;
    }
    return Grouping{type->format, header.k_group, type};
  }
  if (header.gguf_type != 0 || header.scale_type < GEMM8_F32 || header.scale_type > GEMM8_F16 ||
      header.has_zero_points > 1 || !is_plain_width(bits) || header.k_group <= 0 ||
      header.k_group % least_span(bits) != 0) {
    return std::nullopt;
  }
  return plain_grouping(header.k_group, static_cast<int>(bits),
                        static_cast<Type>(header.scale_type), header.has_zero_points == 1,
                        header.type == GEMM8_S8);
}

PackedShape check_shape(const PackedHeader& header, const char* source) {
  const std::optional<Grouping> grouping = grouping_of(header);
  if (!grouping || (header.type != GEMM8_U8 && header.type != GEMM8_S8) ||
      header.reserved != decltype(header.reserved){}) {
    fail(GEMM8_BAD_FORMAT,
         "%s needs a later version of this library: it has type %d, %u-bit weights, a K group of "
         "%ld, or reserved fields in use",
         source, header.type, header.weight_bits, header.k_group);
  }
  if (std::min({header.k, header.n}) < 0 || header.count < 1 ||
      std::max({header.k, header.n, header.count}) > GEMM8_MAX_DIMENSION) {
    fail(GEMM8_BAD_FORMAT, "%s is corrupt: it claims %ld matrices of %ld x %ld", source,
         header.count, header.k, header.n);
  }
  return {.k = header.k,
          .n = header.n,
          .count = header.count,
          .type = static_cast<Type>(header.type),
          .grouping = *grouping};
}

// Indexed by kind; null for a section that is absent.
using SectionStarts = std::array<const std::byte*, std::size(kSections) + 1>;

SectionStarts check_sections(const std::byte* image, const PackedHeader& header,
                             const PackedShape& shape, const char* source) {
  SectionStarts starts{};
  uint64_t end = sizeof header + header.section_count * sizeof(SectionEntry);
  for (uint32_t index = 0; index < header.section_count; ++index) {
    const auto entry = load<SectionEntry>(image + sizeof header + index * sizeof(SectionEntry));
    if (entry.offset % kSectionAlignment != 0 || entry.offset < end ||
        entry.offset > header.image_bytes || entry.bytes > header.image_bytes - entry.offset) {
      fail(GEMM8_BAD_FORMAT, "%s is corrupt: section %u is misplaced (%lu bytes at offset %lu)",
           source, index, entry.bytes, entry.offset);
    }
    end = entry.offset + entry.bytes;
    const auto kind = static_cast<uint32_t>(entry.kind);
    if (kind == 0 || kind >= starts.size()) {
      if ((entry.flags & kSectionIsRequired) == 0) continue;
      fail(GEMM8_BAD_FORMAT,
           "%s needs a later version of this library: it requires a section of kind %u", source,
           kind);
    }
    if (starts[kind] != nullptr || section_bytes(shape, entry.kind) != entry.bytes) {
      fail(GEMM8_BAD_FORMAT, "%s is corrupt: the section of %s is repeated or has the wrong size",
           source, name_of(entry.kind));
    }
    starts[kind] = image + entry.offset;
  }
  for (const Section kind : {Section::panels, Section::column_sums}) {
    if (starts[static_cast<int>(kind)] != nullptr || !holds(shape, kind)) continue;
    fail(GEMM8_BAD_FORMAT, "%s is corrupt: it has no %s", source, name_of(kind));
  }
  for (const Section kind : {Section::column_sums, Section::scales, Section::zero_points}) {
    if (!shape.grouping.format || starts[static_cast<int>(kind)] == nullptr) continue;
    fail(GEMM8_BAD_FORMAT, "%s is corrupt: its grouped weights have %s", source, name_of(kind));
  }
  return starts;
}

// Kernels index A by it.
void check_row_order(const int32_t* order, const PackedShape& shape, const char* source) {
  if (!shape.grouping.format || shape.grouping.gguf != nullptr) {
    fail(GEMM8_BAD_FORMAT, "%s is corrupt: such weights have no row order", source);
  }
  std::vector<bool> seen(shape.k);
  for (const int32_t row : std::span(order, shape.k)) {
    if (row < 0 || row >= shape.k || seen[row]) {
      fail(GEMM8_BAD_FORMAT, "%s is corrupt: row %d in its order is out of range or repeated",
           source, row);
    }
    seen[row] = true;
  }
}

}  // namespace

std::optional<uint64_t> section_bytes(const PackedShape& shape, Section kind) {
  if (kind == Section::row_order) return shape.k * sizeof(int32_t);
  const GroupFormat& format = shape.grouping.format;
  const int64_t per_panel = kind != Section::panels ? kLineBytes
                            : format                ? format.panel_bytes(shape.k)
                                                    : panel_bytes(shape.k);
  uint64_t bytes = 0;
  if (__builtin_mul_overflow(per_panel, ceil_div(shape.n, kPanelColumns), &bytes) ||
      __builtin_mul_overflow(bytes, shape.count, &bytes) || bytes > kMaxSectionBytes) {
    return std::nullopt;
  }
  return bytes;
}

size_t image_bytes(const PackedShape& shape) { return lay_out(shape).header.image_bytes; }

std::unique_ptr<gemm8_packed> allocate_packed(const PackedShape& shape, std::byte* place) {
  const Directory directory = lay_out(shape);
  const size_t size = directory.header.image_bytes;
  std::shared_ptr<std::byte> storage;
  if (place == nullptr) storage.reset(allocate_aligned(size, "packed weights"), std::free);
  std::byte* image = place != nullptr ? place : storage.get();
  std::fill_n(image, kDirectoryBytes, std::byte{0});
  store(image, directory);
  std::fill(image + kDirectoryBytes + directory.sections[0].bytes, image + size, std::byte{0});
  if (shape.grouping.is_reordered) {
    const SectionEntry& last = directory.sections[directory.header.section_count - 1];
    auto* order = reinterpret_cast<int32_t*>(image + last.offset);
    std::iota(order, order + shape.k, 0);
  }
  std::unique_ptr<gemm8_packed> packed = open_image(image, size, false, "a new image");
  packed->storage = storage;
  return packed;
}

size_t measure_image(const std::byte* image, size_t size, const char* source) {
  return check_envelope(image, size, source).image_bytes;
}

std::unique_ptr<gemm8_packed> open_image(const std::byte* image, size_t size, bool verify_checksum,
                                         const char* source) {
  const PackedHeader header = check_envelope(image, size, source);
  if (verify_checksum && checksum_of(image, header.image_bytes) != header.checksum) {
    fail(GEMM8_BAD_FORMAT, "%s is corrupt: its checksum does not match", source);
  }
  PackedShape shape = check_shape(header, source);
  const SectionStarts starts = check_sections(image, header, shape, source);
  const auto start = [&](Section kind) { return starts[static_cast<int>(kind)]; };
  const auto* row_order = reinterpret_cast<const int32_t*>(start(Section::row_order));
  if (row_order != nullptr) check_row_order(row_order, shape, source);
  shape.grouping.is_reordered = row_order != nullptr;
  return std::make_unique<gemm8_packed>(
      gemm8_packed{.k = shape.k,
                   .n = shape.n,
                   .count = shape.count,
                   .type = shape.type,
                   .grouping = shape.grouping,
                   .panels = start(Section::panels),
                   .column_sums = reinterpret_cast<const int32_t*>(start(Section::column_sums)),
                   .scales = reinterpret_cast<const float*>(start(Section::scales)),
                   .zero_points = reinterpret_cast<const int32_t*>(start(Section::zero_points)),
                   .bias = reinterpret_cast<const float*>(start(Section::bias)),
                   .row_order = row_order,
                   .image = image,
                   .image_bytes = header.image_bytes});
}

PackedHeader sealed_header(const gemm8_packed& packed) {
  auto header = load<PackedHeader>(packed.image);
  header.checksum = checksum_of(packed.image, packed.image_bytes);
  return header;
}

}  // namespace gemm8::detail
