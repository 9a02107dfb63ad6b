# The programs that test and time the backend. They load it at run time, as llama.cpp's own do.
cmake_minimum_required(VERSION 3.25)
project(gemm8_ggml_tools LANGUAGES CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(../../cmake/Options.cmake)
include(backend/Host.cmake)
find_package(gemm8 CONFIG REQUIRED)
find_package(GTest REQUIRED)
find_host_library(ggml)
find_host_library(ggml-base)
link_libraries(host::ggml host::ggml-base)
# A packaged ggml needs the C++ runtime that lies beside it, which the linker does not see.
add_link_options(LINKER:--allow-shlib-undefined)

if(tested_version STREQUAL 1.0.0)
  find_host_library(ggml-cpu)
  find_host_library(llama)
  add_executable(compare compare.cpp)
  target_link_libraries(compare PRIVATE host::llama host::ggml-cpu)
endif()

add_compile_options(-O0)  # the tests take longer to optimize than to run
add_executable(backend_test tests/backend_test.cpp)
target_link_libraries(backend_test PRIVATE gemm8::gemm8 GTest::gtest_main)
add_executable(make_model tests/make_model.cpp)
# llama.cpp's own test of backends, which its packages leave out.
add_executable(test-backend-ops "${LLAMA_SOURCE}/tests/test-backend-ops.cpp")
target_compile_options(test-backend-ops PRIVATE -w)
