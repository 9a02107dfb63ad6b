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

# find_packaged(VARIABLE PATTERN): a file of the wheels that scripts/setup installs.
function(find_packaged variable pattern)
  file(GLOB found ${GEMM8_PEERS_DIR}/*/lib/*/site-packages/${pattern})
  if(NOT found)
    message(FATAL_ERROR "${GEMM8_PEERS_DIR} has no ${pattern}; run scripts/setup compare")
  endif()
  list(GET found 0 found)
  set(${variable} ${found} PARENT_SCOPE)
endfunction()
find_packaged(onnxruntime onnxruntime/capi/libonnxruntime.so.*)
find_packaged(aocl aoclda.libs/libblis-mt-*.so.*)
find_packaged(torch torch)
file(CREATE_LINK ${onnxruntime} ${overrides}/libonnxruntime.so.1 SYMBOLIC)
find_package(nlohmann_json REQUIRED)
cmake_path(SET ggml NORMALIZE ${GEMM8_PEERS_DIR}/../ggml)
if(NOT EXISTS ${ggml}/source/ggml/include/ggml.h)
  message(FATAL_ERROR "${ggml} has no ggml.h; run scripts/setup ggml")
endif()

add_library(gemm8_fbgemm MODULE adapters/fbgemm.cpp)
target_include_directories(gemm8_fbgemm PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(gemm8_fbgemm SYSTEM PRIVATE
  ${torch}/include ${torch}/include/torch/csrc/api/include)
# libc10 has PyTorch's cpuinfo, so it must be searched before whatever gemm8 brings.
target_link_libraries(gemm8_fbgemm PRIVATE -ltorch_cpu -lc10 gemm8 OpenMP::OpenMP_CXX)
target_link_options(gemm8_fbgemm PRIVATE -L${torch}/lib LINKER:--no-as-needed,-rpath,${torch}/lib)

add_executable(gemm8_peers
  adapters/aocl.cpp adapters/ggml.cpp adapters/onednn_grouped.cpp adapters/onnxruntime.cpp
  adapters/plain_blocks.cpp contenders.cpp judge.cpp limits.cpp main.cpp race.cpp)
add_dependencies(gemm8_peers gemm8_fbgemm)
target_compile_definitions(gemm8_peers PRIVATE GEMM8_FBGEMM_MODULE="$<TARGET_FILE:gemm8_fbgemm>"
  GEMM8_GGML_DIR="${ggml}")
target_include_directories(gemm8_peers SYSTEM PRIVATE
  ${GEMM8_PEERS_DIR}/onnxruntime-headers/include/onnxruntime/core/session ${ggml}/source/ggml/include)
set_source_files_properties(adapters/onednn_grouped.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem;${GEMM8_PEERS_DIR}/include")
target_link_libraries(gemm8_peers PRIVATE gemm8_adapters gemm8_workloads gemm8_ref
  nlohmann_json::nlohmann_json ${onnxruntime} OpenMP::OpenMP_CXX ${aocl} ${CMAKE_DL_LIBS})
# AOCL finds its OpenMP runtime through the program's path, and only the older kind is inherited.
target_link_options(gemm8_peers PRIVATE LINKER:--disable-new-dtags)
