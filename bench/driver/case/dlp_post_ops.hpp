// The values of AOCL-DLP's YAML files, and their post-ops as the keys of records.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

namespace gemm8::driver::dlp {

using Values = std::vector<std::string>;

// A value, a list or a range of lb, ub and step, in lower case. Throws a Mistake.
Values values_of(const YAML::Node& node, const std::string& key);

// The keys of each chain that a `post_operations` node stands for, each key after a comma.
Values chains_of(const YAML::Node& node);

}  // namespace gemm8::driver::dlp
