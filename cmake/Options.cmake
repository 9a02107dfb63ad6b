# Compiler settings for every target of this project.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# A parent project's fast math, or a fused multiply-add that the source did not ask for, would
# change result bytes. On a link line it would add code that changes the float mode of any program
# that loads the library, and there only a later -O cancels -Ofast.
add_compile_options(-fno-fast-math -ffp-contract=off)
add_link_options(-fno-fast-math -fno-unsafe-math-optimizations -O2)
# Sources reuse the names of their private helpers.
set(CMAKE_UNITY_BUILD OFF)
if(NOT PROJECT_IS_TOP_LEVEL)
  # -Ofast lets GCC write to bytes that the source leaves alone, which may be another thread's.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-allow-store-data-races>)
  # Errors travel as exceptions, up to the C entries.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fexceptions>)
  # Inlined into the parent's code, the library would be compiled under the parent's rules.
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
  add_compile_options(-fno-lto)
endif()
# A parent project may name no build type.
add_compile_options($<$<CONFIG:>:-O2>)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(GEMM8_WERROR)
  add_compile_options(-Werror)
endif()
if(GEMM8_BUILD_FUZZERS)
  add_compile_options(-fsanitize=fuzzer-no-link)
  if(NOT GEMM8_SANITIZE)
    set(GEMM8_SANITIZE address,undefined)
  endif()
endif()
if(GEMM8_SANITIZE)
  add_compile_options(-fsanitize=${GEMM8_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${GEMM8_SANITIZE})
endif()
