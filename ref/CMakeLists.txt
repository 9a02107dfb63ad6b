file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gemm8_ref STATIC ${sources})
target_include_directories(gemm8_ref PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gemm8_ref PRIVATE Threads::Threads)
# Neither flag changes a value; both let the loops vectorize.
target_compile_options(gemm8_ref PRIVATE -fno-math-errno -fno-trapping-math)
