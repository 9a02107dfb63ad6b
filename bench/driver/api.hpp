// The entries of one build of gemm8: the one that the driver is linked with, or a loaded one.
#pragma once

#include <stdexcept>

#include "gemm8/gemm8.h"

// All of these are in every release.
// clang-format off
#define GEMM8_DRIVER_ENTRIES(X) \
  X(last_error) X(get_last_call) X(get_isa) X(set_max_isa) X(get_num_threads) X(set_num_threads) \
  X(gemm) X(matmul) X(matmul_workspace_size) X(matmul_groups) X(matmul_groups_workspace_size) \
  X(plan_create) X(plan_destroy) X(plan_workspace_size) X(plan_run) X(plan_run_desc) \
  X(elementwise) X(elementwise_workspace_size) X(convolution) X(convolution_workspace_size) \
  X(pack) X(pack_filter) X(packed_destroy) X(packed_get_info) X(packed_select) \
  X(packed_serialize) X(packed_deserialize) X(packed_save) X(packed_load)
// clang-format on

namespace gemm8::driver {

// For GEMM8_UNSUPPORTED.
class Declined : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a member
#define GEMM8_DRIVER_MEMBER(name) decltype(&gemm8_##name) name = gemm8_##name;
  GEMM8_DRIVER_ENTRIES(GEMM8_DRIVER_MEMBER)
#undef GEMM8_DRIVER_MEMBER

  // Throws the library's message unless `status` is GEMM8_OK.
  void check(gemm8_status status) const;
};

inline constexpr Api kLinked;

}  // namespace gemm8::driver
