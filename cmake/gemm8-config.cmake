include(${CMAKE_CURRENT_LIST_DIR}/gemm8-targets.cmake)
