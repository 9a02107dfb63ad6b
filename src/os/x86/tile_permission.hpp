// Linux lets a process use AMX tiles only once it has asked, since they enlarge its signal frames.
#pragma once

namespace gemm8::detail {

bool request_tile_permission() noexcept;

}  // namespace gemm8::detail
