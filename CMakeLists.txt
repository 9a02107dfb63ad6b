cmake_minimum_required(VERSION 3.25)

file(STRINGS include/gemm8/gemm8.h version REGEX "^#define GEMM8_VERSION_")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
project(gemm8 VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "Exact int8 matrix products for x86-64")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|aarch64")
  message(FATAL_ERROR "gemm8 needs Linux on x86-64 or AArch64, not ${CMAKE_SYSTEM_NAME} on "
                      "${CMAKE_SYSTEM_PROCESSOR}")
endif()

# Other processors get the portable kernels alone.
set(is_x86 OFF)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(is_x86 ON)
endif()

# Inside another project, and in a wheel, there is only the library.
set(standalone OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(standalone ON)
endif()

option(GEMM8_OPENMP "Use OpenMP for the default threads" ON)
option(GEMM8_BUILD_DRIVER "Build the gemm8 program" ${standalone})
include(CMakeDependentOption)
cmake_dependent_option(GEMM8_BUILD_TESTS "Build the tests and the examples" ${standalone} is_x86 OFF)
option(GEMM8_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(GEMM8_BUILD_FUZZERS "Build the fuzzers; needs clang, and instruments everything" OFF)
option(GEMM8_BUILD_PYTHON "Build the Python module; pip turns this on" OFF)
option(GEMM8_BUILD_ONNXRUNTIME "Build the plug-in for ONNX Runtime; pip turns this on" OFF)
option(GEMM8_INSTALL "Add the install rules" ${standalone})
option(GEMM8_WERROR "Treat compiler warnings as errors" OFF)
set(GEMM8_SANITIZE "" CACHE STRING "A list for -fsanitize=, such as address,undefined")
set(GEMM8_FETCH "" CACHE STRING "Dependencies to download even if the system has them")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

include(cmake/Dependencies.cmake)  # first, so that our warnings do not apply to them
include(cmake/Options.cmake)

add_subdirectory(src)

if(GEMM8_BUILD_DRIVER OR GEMM8_BUILD_TESTS)
  add_subdirectory(ref)
endif()
if(GEMM8_BUILD_DRIVER)
  add_subdirectory(bench)
endif()
if(GEMM8_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(GEMM8_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(GEMM8_INSTALL)
  include(cmake/Install.cmake)
endif()
if(GEMM8_BUILD_ONNXRUNTIME)
  add_subdirectory(integrations/onnxruntime)
endif()
