file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gemm8_ref STATIC ${sources})
target_include_directories(gemm8_ref PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
# ThreadSanitizer cannot see into OpenMP's runtime, and would take the oracle's loops for races.
if(GEMM8_OPENMP AND NOT GEMM8_SANITIZE MATCHES thread)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(gemm8_ref PRIVATE OpenMP::OpenMP_CXX)
endif()
# Neither flag changes a value; both let the loops vectorize.
target_compile_options(gemm8_ref PRIVATE -fno-math-errno -fno-trapping-math)
