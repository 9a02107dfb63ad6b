// A record that is put together from named values, as the readers of other formats have them.
#pragma once

#include "bench/driver/case/case.hpp"
#include "bench/driver/case/text.hpp"

namespace gemm8::driver {

struct RecordFields {
  bool column_major = false, trans_a = false, trans_b = false;
  bool packed = true;
  int64_t m = 0, n = 0, k = 0;
  std::optional<int64_t> lda, ldb, ldc;  // absent: the least
  std::string type;                      // TYPE, which keys may follow
  std::string keys;                      // each after a comma

  // Names such as u8, int8 or fp16. Sets a reason to skip if gemm8 has no such product.
  void set_types(std::string_view a, std::string_view b, std::string_view c);
  void set_name(std::string_view name);
  // The first reason counts.
  void skip(std::string_view reason);

  // Valid cases, or a Mistake.
  std::vector<Case> cases() const;
};

// "int8" is s8, "fp16" is f16, and so on.
std::string plain_type_name(std::string_view name);
// true, T, yes, 1 and their opposites.
bool parse_yes_or_no(std::string_view what, std::string_view text);
// r, row-major, ROW_MAJOR and their like.
bool parse_is_column_major(std::string_view text);

}  // namespace gemm8::driver
