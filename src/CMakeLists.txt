file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/jit/*.cpp)
file(GLOB blas_sources CONFIGURE_DEPENDS blas/*.cpp)
list(REMOVE_ITEM sources ${blas_sources})
if(NOT is_x86)
  list(FILTER sources EXCLUDE REGEX "/x86/[^/]+$")
endif()

set(dependencies ${CMAKE_DL_LIBS} ${CMAKE_THREAD_LIBS_INIT})

add_library(gemm8_objects OBJECT ${sources})
if(TARGET cpuinfo::cpuinfo)
  list(APPEND dependencies cpuinfo::cpuinfo)
  target_compile_definitions(gemm8_objects PRIVATE GEMM8_LINKS_CPUINFO)
else()
  target_link_libraries(gemm8_objects PRIVATE gemm8::cpuinfo_header)
endif()
target_link_libraries(gemm8_objects PRIVATE fp16::fp16 xxhash::xxhash ${dependencies})
if(is_x86)
  target_link_libraries(gemm8_objects PRIVATE xbyak::xbyak)
  set_source_files_properties(weights/x86/checksum.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
endif()
# xbyak is all inline functions, whose code depends on its version and its macros. Under their own
# names the linker would merge them with those of any other xbyak in a program.
target_compile_definitions(gemm8_objects PRIVATE Xbyak=gemm8_xbyak)
target_compile_definitions(gemm8_objects PRIVATE $<$<BOOL:${GEMM8_OPENMP}>:GEMM8_USES_OPENMP>)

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
target_link_options(gemm8_static INTERFACE LINKER:-z,nodelete)
# For a project that has not enabled C++.
target_link_libraries(gemm8_static INTERFACE $<$<LINK_LANGUAGE:C>:stdc++> m)

add_library(gemm8_blas SHARED ${blas_sources})
target_link_libraries(gemm8_blas PRIVATE gemm8)
set_target_properties(gemm8_blas PROPERTIES EXPORT_NAME blas)
add_library(gemm8::blas ALIAS gemm8_blas)

foreach(target gemm8_objects gemm8_blas)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${target} PRIVATE -fno-math-errno)
  set_target_properties(${target} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endforeach()

# Hidden visibility alone would still export the standard library's templates.
function(gemm8_export target script)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  set_target_properties(${target} PROPERTIES
    LINK_DEPENDS ${script} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()
gemm8_export(gemm8 api/exports.map)
gemm8_export(gemm8_blas blas/exports.map)

if(NOT PROJECT_IS_TOP_LEVEL AND NOT GEMM8_INSTALL)
  set_target_properties(gemm8_static gemm8_blas PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
