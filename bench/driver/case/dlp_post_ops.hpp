// The values of AOCL-DLP's YAML files, and their post-ops as the keys of records.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

namespace gemm8::driver::dlp {

using Values = std::vector<std::string>;

// A value, a list or a range of lb, ub and step, in lower case. Throws a Mistake.
Values values_of(const YAML::Node& node, const std::string& key);

// The keys of each chain that these nodes stand for, each key after a comma. They may be null.
Values chains_of(const YAML::Node& pre_operations, const YAML::Node& post_operations);

}  // namespace gemm8::driver::dlp
