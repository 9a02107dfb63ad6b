# Other libraries, from the prefix GEMM8_PEERS_DIR that scripts/setup fills.
find_package(OpenMP REQUIRED COMPONENTS CXX)
foreach(header dnnl.h mkl_cblas.h)
  if(NOT EXISTS ${GEMM8_PEERS_DIR}/include/${header})
    message(FATAL_ERROR "${GEMM8_PEERS_DIR}/include has no ${header}; run scripts/setup peers")
  endif()
endforeach()

# The peers need the prefix's newer libstdc++, but its libgomp.so.1 is really LLVM's runtime. This
# directory comes first in the search path, so that all run on the compiler's, as gemm8's users do.
set(overrides ${CMAKE_CURRENT_BINARY_DIR}/runtime)
file(MAKE_DIRECTORY ${overrides})
list(GET OpenMP_CXX_LIBRARIES 0 openmp_runtime)
file(REAL_PATH ${openmp_runtime} openmp_runtime)
file(CREATE_LINK ${openmp_runtime} ${overrides}/libgomp.so.1 SYMBOLIC)

add_library(gemm8_adapters STATIC
  adapters/mkl.cpp adapters/onednn.cpp adapters/onednn_primitive.cpp)
target_include_directories(gemm8_adapters
  PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(gemm8_adapters SYSTEM PRIVATE ${GEMM8_PEERS_DIR}/include)
target_link_libraries(gemm8_adapters PUBLIC OpenMP::OpenMP_CXX PRIVATE -ldnnl -lmkl_rt)
target_link_options(gemm8_adapters INTERFACE
  -L${GEMM8_PEERS_DIR}/lib LINKER:-rpath,${overrides}:${GEMM8_PEERS_DIR}/lib)

target_sources(gemm8_program PRIVATE implementations.cpp)
target_link_libraries(gemm8_program PRIVATE gemm8_adapters)
target_compile_definitions(gemm8_program PRIVATE GEMM8_HAS_PEERS)

if(NOT GEMM8_BUILD_BENCHMARKS)
  return()
endif()

file(GLOB onnxruntime
  ${GEMM8_PEERS_DIR}/venv/lib/*/site-packages/onnxruntime/capi/libonnxruntime.so.*)
if(NOT onnxruntime)
  message(FATAL_ERROR "${GEMM8_PEERS_DIR} has no ONNX Runtime; run scripts/setup compare")
endif()
file(CREATE_LINK ${onnxruntime} ${overrides}/libonnxruntime.so.1 SYMBOLIC)
find_package(nlohmann_json REQUIRED)

add_executable(gemm8_peers
  adapters/onnxruntime.cpp contenders.cpp judge.cpp limits.cpp main.cpp race.cpp)
target_include_directories(gemm8_peers SYSTEM PRIVATE
  ${GEMM8_PEERS_DIR}/onnxruntime-headers/include/onnxruntime/core/session)
target_link_libraries(gemm8_peers PRIVATE
  gemm8_adapters gemm8_workloads gemm8_ref nlohmann_json::nlohmann_json ${onnxruntime})
