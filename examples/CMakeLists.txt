# Each example checks its own result, in the oldest standard that the headers support.
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 17)

foreach(source gemm.c fused_layer.cpp serving.cpp operators/glow.cpp operators/marian.cpp
               ukernel/blocks.c)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE gemm8::gemm8)
  target_compile_options(example_${name} PRIVATE -Wpedantic -O1)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()
