// Records as lines of JSON, and those lines read back for --expect.
#pragma once

#include "bench/driver/report/record.hpp"

namespace gemm8::driver {

// One line of ASCII, without its newline.
std::string to_json(const Record& record);
// The fields that are known without a run.
std::string to_json(const Case& c);

// The checksums of the cases that did not fail. Throws InputError if the file is malformed, has two
// checksums for a case, or was made with other data.
Expectations read_expectations(const std::string& path, const DataOptions& data);

}  // namespace gemm8::driver
