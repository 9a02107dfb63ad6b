// The arguments of packing and unpacking, validated.
#pragma once

#include "src/problem/arguments.hpp"
#include "src/weights/grouped.hpp"

namespace gemm8::detail {

// B's pointer is left to check_data, since a size query needs none.
PackSource describe_packing(const gemm8_pack_desc& desc);

UnpackTarget describe_unpacking(const gemm8_packed& packed, const gemm8_output& output);
GroupsTarget describe_unpacking(const gemm8_packed& packed, const gemm8_output* scales,
                                const gemm8_output* zero_points, int32_t* row_groups);

}  // namespace gemm8::detail
