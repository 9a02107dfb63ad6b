# A project with demanding settings, which scripts/test-install builds. It holds gemm8 as a
# subdirectory, and installs a static library of its own that links gemm8's.
cmake_minimum_required(VERSION 3.25)
project(parent LANGUAGES C CXX)

string(APPEND CMAKE_CXX_FLAGS " -Ofast -ffast-math -ffp-contract=fast -fno-exceptions -fno-rtti")
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-funsafe-math-optimizations>)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
set(CMAKE_CXX_STANDARD 17)

set(GEMM8_INSTALL ON)
add_subdirectory(${GEMM8} gemm8)

add_library(results STATIC results.c)
target_link_libraries(results PRIVATE gemm8::gemm8_static)
install(TARGETS results EXPORT parent)
install(EXPORT parent NAMESPACE parent:: FILE parent-config.cmake DESTINATION lib/cmake/parent)
