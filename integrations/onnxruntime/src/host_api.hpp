// ONNX Runtime's C++ wrappers. The host hands over its function table, so nothing is linked.
#pragma once

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

namespace gemm8::ort {

// The oldest host that can load the plug-in is 1.24, whichever headers it was built with.
inline constexpr uint32_t kApiVersion = 24;
static_assert(ORT_API_VERSION >= kApiVersion, "the headers of ONNX Runtime are older than 1.24");

}  // namespace gemm8::ort
