file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/jit/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/blas/")

set(dependencies cpuinfo::cpuinfo Threads::Threads $<$<BOOL:${GEMM8_OPENMP}>:OpenMP::OpenMP_CXX>)

add_library(gemm8_objects OBJECT ${sources})
target_include_directories(gemm8_objects PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gemm8_objects PRIVATE xbyak::xbyak ${dependencies})
target_compile_options(gemm8_objects PRIVATE -fno-math-errno)
set_target_properties(gemm8_objects PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

add_library(gemm8 SHARED $<TARGET_OBJECTS:gemm8_objects>)
add_library(gemm8_static STATIC $<TARGET_OBJECTS:gemm8_objects>)
foreach(library gemm8 gemm8_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${dependencies})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME gemm8)
  add_library(gemm8::${library} ALIAS ${library})
endforeach()
# OpenMP's workers and the threads' workspaces outlive a dlclose.
target_link_options(gemm8 PRIVATE LINKER:-z,nodelete)
