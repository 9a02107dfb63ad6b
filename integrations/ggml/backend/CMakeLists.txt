# The backend for one build of llama.cpp, over an installed gemm8. ggml has no stable ABI, so gemm8
# installs this folder as source, in share/gemm8/ggml. See docs/llama-cpp.md.
cmake_minimum_required(VERSION 3.25)
project(gemm8_ggml LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
include(GNUInstallDirs)
include(Host.cmake)
find_host_library(ggml-base)
find_package(gemm8 CONFIG REQUIRED HINTS ${PROJECT_SOURCE_DIR}/../../..)
find_package(OpenMP REQUIRED)

add_library(gemm8_ggml MODULE backend.cpp buffer.cpp operators.cpp products.cpp weights.cpp)
target_compile_features(gemm8_ggml PRIVATE cxx_std_20)
target_compile_definitions(gemm8_ggml PRIVATE GEMM8_TESTED_GGML="${tested_version}")
target_link_libraries(gemm8_ggml PRIVATE gemm8::gemm8 host::ggml-base OpenMP::OpenMP_CXX)
# The program has loaded its ggml by then, so only gemm8 needs a path.
set_target_properties(gemm8_ggml PROPERTIES CXX_VISIBILITY_PRESET hidden
                      INSTALL_RPATH "$ORIGIN;$<TARGET_FILE_DIR:gemm8::gemm8>")

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
configure_file(gemm8-llama.in gemm8-llama @ONLY)
install(TARGETS gemm8_ggml DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(PROGRAMS ${PROJECT_BINARY_DIR}/gemm8-llama TYPE BIN)
