// Says what is worth taking from the host. The answers are the same on every CPU that has
// generated kernels, so that the results are too.
#pragma once

#include "partition.hpp"

namespace gemm8::ort {

// The matches of the group that the CPU provider would not run clearly faster.
std::vector<Match> profitable_matches(const Graph& graph, const Group& group);

}  // namespace gemm8::ort
