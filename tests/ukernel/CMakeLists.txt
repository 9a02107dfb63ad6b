file(GLOB sources CONFIGURE_DEPENDS *.cpp)
gemm8_add_test(ukernel_test ${sources} ../grouped/weights.cpp)
