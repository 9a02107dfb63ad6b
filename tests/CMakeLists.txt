# One GoogleTest program for each directory here: tests/api gives build/api_test. A directory with
# a CMakeLists.txt of its own is added instead, and may call gemm8_add_test() itself.
find_package(GTest REQUIRED)
include(GoogleTest)

# The tests spend their time in the library and the compiler, so they are optimized lightly.
add_library(gemm8_test_settings INTERFACE)
target_compile_options(gemm8_test_settings INTERFACE -O1)
target_include_directories(gemm8_test_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(gemm8_test_settings INTERFACE gemm8_static fp16::fp16 GTest::gtest Threads::Threads)
target_compile_definitions(gemm8_test_settings INTERFACE
  GEMM8_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  GEMM8_BINARY_DIR="${PROJECT_BINARY_DIR}"
  GEMM8_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")

# Alone in its target, so that every test program can share one precompiled header.
add_library(gemm8_test_main OBJECT support/main.cpp)
target_link_libraries(gemm8_test_main PUBLIC gemm8_test_settings)
target_precompile_headers(gemm8_test_main PRIVATE
  <gtest/gtest.h> <algorithm> <array> <cmath> <filesystem> <functional> <optional> <random> <span>)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(gemm8_test_support STATIC ${support_sources})
target_link_libraries(gemm8_test_support PUBLIC gemm8_test_settings gemm8_ref)
target_precompile_headers(gemm8_test_support REUSE_FROM gemm8_test_main)

# The hot loops. gcc 12 crashes if a precompiled header was made at another -O level.
set_source_files_properties(support/product.cpp support/values.cpp support/grid.cpp
  conformance/floats_test.cpp conformance/naive_convolution.cpp conformance/true_values.cpp
  PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

# gemm8_add_test(NAME SOURCE...). CTest runs each TEST in a process of its own.
function(gemm8_add_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE gemm8_test_main gemm8_test_support)
  target_precompile_headers(${name} REUSE_FROM gemm8_test_main)
  # As the header was compiled: -fPIC, where a program would get -fPIE.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PRIVATE -fPIC)
  foreach(library gemm8_driver gemm8_case)
    if(TARGET ${library})
      target_link_libraries(${name} PRIVATE $<LINK_ONLY:${library}>)
    endif()
  endforeach()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 NO_PRETTY_VALUES
                       TEST_PREFIX ${name}. PROPERTIES TIMEOUT 900)
endfunction()

file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(entry IN LISTS entries)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${entry}/CMakeLists.txt)
    add_subdirectory(${entry})
  elseif(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${entry})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${entry}/*.cpp)
    if(sources MATCHES "_test\\.cpp")
      gemm8_add_test(${entry}_test ${sources})
    endif()
  elseif(entry MATCHES "\\.cpp$")
    message(FATAL_ERROR "tests/${entry} would never run; move it into a directory")
  endif()
endforeach()
