// The entries that make packed weights and look into them.
#include "src/api/weights.hpp"

#include "src/api/guarded.hpp"
#include "src/base/scalar.hpp"
#include "src/problem/sized.hpp"
#include "src/weights/gguf.hpp"
#include "src/weights/select.hpp"

using namespace gemm8::detail;

gemm8_status gemm8_pack(const gemm8_pack_desc* desc, gemm8_packed** packed) {
  return guarded([&] {
    check_pointer(packed, "packed");
    *packed = pack(*Sized(desc, "desc")).release();
  });
}

gemm8_status gemm8_pack_size(const gemm8_pack_desc* desc, size_t* bytes) {
  return guarded([&] {
    check_pointer(bytes, "bytes");
    *bytes = image_bytes(describe_packing(*Sized(desc, "desc")).shape);
  });
}

gemm8_status gemm8_pack_into(const gemm8_pack_desc* desc, void* buffer, size_t buffer_size,
                             gemm8_packed** packed) {
  return guarded([&] {
    const PackSource source = check_packing(*Sized(desc, "desc"));
    std::byte* image = &check_pointer(static_cast<std::byte*>(buffer), "buffer");
    if (reinterpret_cast<uintptr_t>(buffer) % kSectionAlignment != 0) {
      fail(GEMM8_INVALID_ARGUMENT, "buffer is %p; it must be a multiple of %lu", buffer,
           kSectionAlignment);
    }
    if (const size_t bytes = image_bytes(source.shape); buffer_size < bytes) {
      fail(GEMM8_INVALID_ARGUMENT, "buffer_size is %zu; these weights need %zu", buffer_size,
           bytes);
    }
    try {
      std::unique_ptr<gemm8_packed> made = pack(source, image);
      store(image, sealed_header(*made));
      if (packed != nullptr) *packed = made.release();
    } catch (...) {
      store(image, PackedHeader{});  // or a reader that skips the checksum would take it
      throw;
    }
  });
}

void gemm8_packed_destroy(gemm8_packed* packed) { delete packed; }

gemm8_status gemm8_packed_get_info(const gemm8_packed* packed, gemm8_packed_info* info) {
  return guarded([&] {
    check_pointer(packed, "packed");
    const auto& [format, k_group, gguf, is_reordered] = packed->grouping;
    const Type scale_type = format && gguf == nullptr ? type_of(format.scale_type) : Type::none;
    write_sized(info, "info",
                {.k = packed->k,
                 .n = packed->n,
                 .count = packed->count,
                 .type = static_cast<gemm8_type>(packed->type),
                 .bytes = packed->image_bytes,
                 .vector_stride = packed->padded_n(),
                 .column_sums = packed->column_sums,
                 .scales = packed->scales,
                 .zero_points = packed->zero_points,
                 .bias = packed->bias,
                 .k_group = k_group,
                 .span = format ? format.span() : 0,
                 .bits = format ? format.bits : 8,
                 .gguf_type = gguf != nullptr ? gguf->name : nullptr,
                 .gguf_bytes = gguf_bytes(*packed),
                 .group_scale_type = static_cast<gemm8_type>(scale_type),
                 .has_group_zero_points = format.has_zero_points ? 1 : 0});
  });
}

gemm8_status gemm8_unpack(const gemm8_packed* packed, const gemm8_output* b) {
  return guarded([&] {
    check_pointer(packed, "packed");
    const UnpackTarget target = describe_unpacking(*packed, check_pointer(b, "b"));
    packed->grouping.format ? unpack_grouped(*packed, target) : unpack(*packed, target);
  });
}

gemm8_status gemm8_unpack_groups(const gemm8_packed* packed, const gemm8_output* scales,
                                 const gemm8_output* zero_points, int32_t* row_groups) {
  return guarded([&] {
    const GroupsTarget target =
        describe_unpacking(check_pointer(packed, "packed"), scales, zero_points, row_groups);
    unpack_groups(*packed, target);
  });
}

gemm8_status gemm8_gguf_block(const char* type, int64_t* weights, size_t* bytes) {
  return guarded([&] {
    const GgufType& found = gguf_type_named(&check_pointer(type, "type"));
    check_pointer(bytes, "bytes");
    check_pointer(weights, "weights") = found.format.span();
    *bytes = found.block_bytes;
  });
}

gemm8_status gemm8_unpack_gguf(const gemm8_packed* packed, void* buffer, size_t buffer_size) {
  return guarded([&] {
    if (check_pointer(packed, "packed").grouping.gguf == nullptr) {
      fail(GEMM8_INVALID_ARGUMENT, "these weights did not come from a GGUF tensor");
    }
    const size_t bytes = gguf_bytes(*packed);
    if (buffer_size < bytes) {
      fail(GEMM8_INVALID_ARGUMENT, "buffer_size is %zu; the tensor has %zu", buffer_size, bytes);
    }
    if (bytes > 0) export_gguf(*packed, &check_pointer(static_cast<std::byte*>(buffer), "buffer"));
  });
}

gemm8_status gemm8_packed_select(const gemm8_packed* packed, const int32_t* columns,
                                 int64_t column_count, gemm8_packed** selected) {
  return guarded([&] {
    check_pointer(packed, "packed");
    check_pointer(selected, "selected");
    if (check_dimension(column_count, "column_count") > 0) check_pointer(columns, "columns");
    for (int64_t j = 0; j < column_count; ++j) {
      if (columns[j] >= 0 && columns[j] < packed->n) continue;
      fail(GEMM8_INVALID_ARGUMENT, "columns[%ld] is %d, but the weights have %ld columns", j,
           columns[j], packed->n);
    }
    *selected = select_columns(*packed, {columns, static_cast<size_t>(column_count)}).release();
  });
}
