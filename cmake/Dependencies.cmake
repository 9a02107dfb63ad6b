# What the library itself needs. A parent project's target comes first, then the system's package,
# then a pinned download.
find_package(Threads REQUIRED)
if(GEMM8_OPENMP)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()

# Downloads the sources, without running their build files.
function(gemm8_fetch name repository revision result)
  message(STATUS "gemm8: fetching ${name} ${revision}")
  include(FetchContent)
  FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git
                       GIT_TAG ${revision} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  set(${result} ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

function(gemm8_find_headers name header repository revision)
  if(TARGET ${name}::${name})
    return()
  endif()
  string(TOUPPER GEMM8_${name}_INCLUDE_DIR variable)
  find_path(${variable} ${header})
  set(directory ${${variable}})
  if(NOT directory OR name IN_LIST GEMM8_FETCH)
    gemm8_fetch(${name} ${repository} ${revision} directory)
  endif()
  add_library(${name}::${name} INTERFACE IMPORTED)
  target_include_directories(${name}::${name} INTERFACE ${directory})
endfunction()

function(gemm8_find_cpuinfo repository revision)
  if(TARGET cpuinfo::cpuinfo)
    return()
  endif()
  # Not find_package: Debian 12's cpuinfo-config.cmake names files that the package lacks.
  find_path(GEMM8_CPUINFO_INCLUDE_DIR cpuinfo.h)
  find_library(GEMM8_CPUINFO_LIBRARY cpuinfo)
  if(GEMM8_CPUINFO_INCLUDE_DIR AND GEMM8_CPUINFO_LIBRARY AND NOT cpuinfo IN_LIST GEMM8_FETCH)
    add_library(cpuinfo::cpuinfo UNKNOWN IMPORTED)
    set_target_properties(cpuinfo::cpuinfo PROPERTIES
      IMPORTED_LOCATION ${GEMM8_CPUINFO_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${GEMM8_CPUINFO_INCLUDE_DIR})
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

gemm8_find_headers(xbyak xbyak/xbyak.h herumi/xbyak v7.37)
gemm8_find_headers(xxhash xxhash.h Cyan4973/xxHash v0.8.3)
gemm8_find_cpuinfo(pytorch/cpuinfo 39ea79a3c132f4e678695c579ea9353d2bd29968)
