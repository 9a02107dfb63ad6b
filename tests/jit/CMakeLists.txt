# Zydis is found for the driver.
if(TARGET gemm8_driver)
  gemm8_add_test(jit_test listing.cpp instructions_test.cpp loops_test.cpp)
  target_include_directories(jit_test SYSTEM PRIVATE ${GEMM8_ZYDIS_INCLUDE_DIR})
  target_link_libraries(jit_test PRIVATE ${GEMM8_ZYDIS_LIBRARY})
endif()
