# Somebody else's project, which scripts/test-install builds. It has one program, SOURCE, and
# enables no language but that program's.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES ${LANGUAGE})

if(WAY STREQUAL "find_package")
  find_package(gemm8 0.1 REQUIRED)
elseif(WAY STREQUAL "add_subdirectory")
  add_subdirectory(${GEMM8} _deps/gemm8-build)
elseif(WAY STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(gemm8 GIT_REPOSITORY ${GEMM8} GIT_TAG main)
  FetchContent_MakeAvailable(gemm8)
endif()

add_executable(program ${SOURCE})
target_link_libraries(program PRIVATE gemm8::gemm8)

if(NOT TARGET gemm8::blas)
  message(FATAL_ERROR "there is no gemm8::blas")
endif()
if(TARGET gemm8)
  get_directory_property(added DIRECTORY ${gemm8_SOURCE_DIR} SUBDIRECTORIES)
  if(added MATCHES "/(bench|examples|python|ref|tests)(;|$)" OR CMAKE_BUILD_TYPE)
    message(FATAL_ERROR "gemm8 added ${added} and left the build type '${CMAKE_BUILD_TYPE}'")
  endif()
endif()
