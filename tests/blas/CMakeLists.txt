gemm8_add_test(blas_test blas_test.cpp)
target_link_libraries(blas_test PRIVATE gemm8_blas)

set(cache $ENV{HOME}/.cache)
if(DEFINED ENV{XDG_CACHE_HOME})
  set(cache $ENV{XDG_CACHE_HOME})
endif()
set(GEMM8_TEST_PEERS_DIR ${cache}/gemm8/peers CACHE PATH
    "Where `scripts/setup peers` put MKL and oneDNN")

# A glob, so that installing them later is noticed.
file(GLOB peer_libraries CONFIGURE_DEPENDS
     ${GEMM8_TEST_PEERS_DIR}/lib/libmkl_rt.so ${GEMM8_TEST_PEERS_DIR}/lib/libdnnl.so)
list(LENGTH peer_libraries count)
if(count LESS 2 OR GEMM8_SANITIZE)
  add_test(NAME blas_against_peers COMMAND ${CMAKE_COMMAND} -E echo
           "skipped: needs `scripts/setup peers`, and a build without sanitizers")
  set_tests_properties(blas_against_peers PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()

add_library(blas_client OBJECT client.c)
target_include_directories(blas_client SYSTEM PRIVATE ${GEMM8_TEST_PEERS_DIR}/include)
target_link_libraries(blas_client PUBLIC ${CMAKE_DL_LIBS})
foreach(program blas_client_real blas_client_relinked)
  add_executable(${program})
  target_link_libraries(${program} PRIVATE blas_client)
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)  # for its xerbla
endforeach()
target_link_libraries(blas_client_real PRIVATE ${peer_libraries})
target_link_libraries(blas_client_relinked PRIVATE gemm8_blas)

add_test(NAME blas_against_peers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare.sh
         $<TARGET_FILE:blas_client_real> $<TARGET_FILE:blas_client_relinked>
         $<TARGET_FILE:gemm8_blas> ${GEMM8_TEST_PEERS_DIR})
