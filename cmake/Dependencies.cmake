# What the library itself needs. A parent project's target comes first, then the system's package,
# then a pinned download.
find_package(Threads REQUIRED)

# Downloads the sources, without running their build files.
function(gemm8_fetch name repository revision result)
  message(STATUS "gemm8: fetching ${name} ${revision}")
  include(FetchContent)
  FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git
                       GIT_TAG ${revision} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  set(${result} ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

function(gemm8_find_headers name header repository revision subdirectory)
  if(TARGET ${name}::${name})
    return()
  endif()
  string(TOUPPER GEMM8_${name}_INCLUDE_DIR variable)
  find_path(${variable} ${header})
  set(directory ${${variable}})
  if(NOT directory OR name IN_LIST GEMM8_FETCH)
    gemm8_fetch(${name} ${repository} ${revision} directory)
    cmake_path(APPEND directory ${subdirectory})
  endif()
  add_library(${name}::${name} INTERFACE IMPORTED)
  target_include_directories(${name}::${name} INTERFACE ${directory})
endfunction()

function(gemm8_find_cpuinfo repository revision)
  if(TARGET cpuinfo::cpuinfo)
    return()
  endif()
  # The system's is a shared library, which gemm8 opens at run time. So this target links nothing.
  find_path(GEMM8_CPUINFO_INCLUDE_DIR cpuinfo.h)
  if(GEMM8_CPUINFO_INCLUDE_DIR AND NOT cpuinfo IN_LIST GEMM8_FETCH)
    add_library(gemm8::cpuinfo_header INTERFACE IMPORTED)
    target_include_directories(gemm8::cpuinfo_header INTERFACE ${GEMM8_CPUINFO_INCLUDE_DIR})
    return()
  endif()

  gemm8_fetch(cpuinfo ${repository} ${revision} directory)
  # With these policies its cache options yield to the variables below.
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  foreach(part TOOLS UNIT_TESTS MOCK_TESTS BENCHMARKS PKG_CONFIG)
    set(CPUINFO_BUILD_${part} OFF)
  endforeach()
  set(CPUINFO_LIBRARY_TYPE static)
  set(CPUINFO_LOG_LEVEL none)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  add_subdirectory(${directory} ${PROJECT_BINARY_DIR}/cpuinfo EXCLUDE_FROM_ALL SYSTEM)
endfunction()

gemm8_find_headers(xbyak xbyak/xbyak.h herumi/xbyak v7.37 .)
gemm8_find_headers(xxhash xxhash.h Cyan4973/xxHash v0.8.3 .)
gemm8_find_headers(fp16 fp16.h Maratyszcza/FP16 4dfe081cf6bcd15db339cf2680b9281b8451eeb3 include)
gemm8_find_cpuinfo(pytorch/cpuinfo 39ea79a3c132f4e678695c579ea9353d2bd29968)
