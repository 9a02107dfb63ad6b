find_package(benchmark REQUIRED)

# bench/peers times the same workloads against the same limits.
add_library(gemm8_workloads STATIC dot_steps.cpp prepared.cpp workload.cpp)
target_include_directories(gemm8_workloads PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gemm8_workloads PUBLIC gemm8 PRIVATE gemm8_ref xbyak::xbyak)

add_executable(gemm8_micro main.cpp)
target_link_libraries(gemm8_micro PRIVATE gemm8_workloads benchmark::benchmark)

foreach(name threads growth ukernel)
  add_executable(gemm8_${name} ${name}.cpp)
  target_link_libraries(gemm8_${name} PRIVATE gemm8_workloads Threads::Threads)
endforeach()
