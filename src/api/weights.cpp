// The entries that make packed weights and look into them.
#include "src/api/weights.hpp"

#include "src/api/guarded.hpp"
#include "src/problem/sized.hpp"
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

void gemm8_packed_destroy(gemm8_packed* packed) { delete packed; }

gemm8_status gemm8_packed_get_info(const gemm8_packed* packed, gemm8_packed_info* info) {
  return guarded([&] {
    check_pointer(packed, "packed");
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
                 .bias = packed->bias});
  });
}

gemm8_status gemm8_unpack(const gemm8_packed* packed, const gemm8_output* b) {
  return guarded([&] {
    check_pointer(packed, "packed");
    unpack(*packed, describe_unpacking(*packed, check_pointer(b, "b")));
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
