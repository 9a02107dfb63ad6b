// Records as the rows of a spreadsheet, which the driver can read as cases again.
#pragma once

#include "bench/driver/report/record.hpp"

namespace gemm8::driver {

// Each is one line, with its end.
std::string csv_header();
std::string to_csv(const Record& record);

}  // namespace gemm8::driver
