// One record of 8 or 12 fields, and the cases that it stands for.
#pragma once

#include "bench/driver/case/read.hpp"
#include "bench/driver/case/text.hpp"

namespace gemm8::driver {

// What may stand between the fields of a record.
constexpr std::string_view kFieldSeparators = " ,;";

// A line without its comment, the quotes of a spreadsheet and its empty cells at either end.
// The value of `name` comes back escaped.
std::string record_text(std::string_view line);

// Both take a record_text(), give valid cases and throw a Mistake.
std::vector<Case> parse_record(std::string_view text, ReadAs as);
// A group of AMD's batch files, whose TYPE and size stand on earlier lines.
std::vector<Case> parse_group(std::string_view text, std::string_view type, int64_t size);

// Throws a Mistake unless `type` is one that a batch file may have.
void check_group_type(std::string_view type);

}  // namespace gemm8::driver
