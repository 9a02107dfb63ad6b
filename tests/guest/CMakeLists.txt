find_package(TBB REQUIRED)

add_library(gemm8_guest_calls OBJECT calls.cpp)
target_link_libraries(gemm8_guest_calls PRIVATE gemm8_test_settings)
set(calls $<TARGET_OBJECTS:gemm8_guest_calls>)

gemm8_add_test(guest_test ${calls} process.cpp host_test.cpp state_test.cpp threads_test.cpp)
target_link_libraries(guest_test PRIVATE TBB::tbb ${CMAKE_DL_LIBS})
add_dependencies(guest_test gemm8) # which it opens with dlopen
if(GEMM8_OPENMP)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_sources(guest_test PRIVATE openmp_test.cpp)
  target_link_libraries(guest_test PRIVATE $<LINK_ONLY:OpenMP::OpenMP_CXX>)
  set_source_files_properties(openmp_test.cpp PROPERTIES
    COMPILE_OPTIONS "${OpenMP_CXX_FLAGS}" SKIP_PRECOMPILE_HEADERS ON)

  # Not gemm8_add_test, whose oracle would bring OpenMP in.
  add_executable(loading_test loading_test.cpp process.cpp)
  target_link_libraries(loading_test PRIVATE gemm8_test_main gemm8_test_support ${CMAKE_DL_LIBS})
  add_dependencies(loading_test gemm8_blas)
  gtest_discover_tests(loading_test DISCOVERY_MODE PRE_TEST TEST_PREFIX loading_test.)
endif()

# ThreadSanitizer does not let a program replace operator new.
if(NOT GEMM8_SANITIZE MATCHES thread)
  gemm8_add_test(allocation_test ${calls} allocations.cpp allocation_test.cpp process.cpp
                 ukernel_test.cpp)
  foreach(function malloc posix_memalign free mmap mprotect munmap pthread_mutex_lock)
    target_link_options(allocation_test PRIVATE LINKER:--wrap=${function})
  endforeach()
endif()

add_executable(gemm8_soak ${calls} soak.cpp)
target_link_libraries(gemm8_soak PRIVATE gemm8_test_settings)
add_test(NAME soak.TwoSeconds COMMAND gemm8_soak 2)
