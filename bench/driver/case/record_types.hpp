// The TYPE field of a record.
#pragma once

#include "bench/driver/case/case.hpp"
#include "bench/driver/case/text.hpp"

namespace gemm8::driver {

struct RecordType {
  std::string name;
  gemm8_type a = 0, b = 0, c = 0;  // b is 0 for an elementwise pass; all are for a foreign type
  const char* skip = "";           // why a foreign type is skipped
  int64_t bits = 8;                // of B

  bool is_eltwise() const { return a != 0 && b == 0; }
};

// What `*` stands for.
const Words& all_gemm_types();
const Words& all_eltwise_types();

// With `any_name`, for a line that says why it is skipped, an unknown or 4-bit type is taken as
// foreign.
RecordType parse_record_type(std::string_view name, bool any_name = false);

// The inverse.
std::string record_type_name(const Case& c);

}  // namespace gemm8::driver
