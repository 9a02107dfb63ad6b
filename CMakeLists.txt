cmake_minimum_required(VERSION 3.25)
project(gemm8 VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Exact int8 matrix products for x86-64")

option(GEMM8_OPENMP "Use OpenMP for the default threads" ON)
option(GEMM8_BUILD_DRIVER "Build the gemm8 program" ${PROJECT_IS_TOP_LEVEL})
option(GEMM8_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GEMM8_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(GEMM8_WERROR "Treat compiler warnings as errors" OFF)
set(GEMM8_SANITIZE "" CACHE STRING "A list for -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(src)

if(GEMM8_BUILD_DRIVER AND EXISTS ${PROJECT_SOURCE_DIR}/bench/CMakeLists.txt)
  add_subdirectory(ref)
  add_subdirectory(bench)
endif()
if(GEMM8_BUILD_TESTS AND EXISTS ${PROJECT_SOURCE_DIR}/tests/CMakeLists.txt)
  enable_testing()
  add_subdirectory(tests)
endif()
