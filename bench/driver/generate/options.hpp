// The space that generated cases come from: options, each with a few choices.
#pragma once

#include <optional>
#include <vector>

#include "bench/common/random.hpp"
#include "bench/driver/case/case.hpp"

namespace gemm8::driver {

using bench::Key;

// The words of a case line that each choice stands for. The first choice is the plainest.
using Option = std::vector<std::string>;
const std::vector<Option>& options();

// An index into each option.
using Choices = std::vector<size_t>;

// The key settles the sizes within their ranges. Empty if the choices do not go together.
std::optional<Case> case_from(const Choices& choices, Key key);

// Plain choices for each kind of case, from which every other choice can be reached.
const std::vector<Choices>& starting_points();

}  // namespace gemm8::driver
