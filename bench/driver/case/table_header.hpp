// The row of a spreadsheet that names its columns.
#pragma once

#include "bench/driver/case/cells.hpp"

namespace gemm8::driver {

// Those up to `ldc` are in the order of a record's fields.
enum class Column : uint8_t {
  stor,
  trans_a,
  trans_b,
  op_a,
  op_b,
  m,
  n,
  k,
  lda,
  ldb,
  ldc,
  type,
  a_type,
  b_type,
  c_type,
  keys,
  alpha,
  beta,
  batch,
  calls,
  shape,  // MxNxK or MxK:KxN, in place of m, n and k
  name,
  whole_case,
  remark,  // free text, or a figure that an earlier run measured
  unknown,
};

struct TableHeader {
  Row names;
  std::vector<Column> columns;
  char separator = ',';
  int64_t line = 0;

  bool has(Column column) const;
  // Whether the columns are the fields of a record in their order, and nothing else.
  bool is_over_records() const;
};

// Nothing unless the row names m, n, and k or lda; or, if that is enough, a shape.
std::optional<TableHeader> as_header(const Row& row, bool shape_is_enough = false);
// Looks past titles and comments, and finds the separator too.
std::optional<TableHeader> find_header(std::string_view text);

}  // namespace gemm8::driver
