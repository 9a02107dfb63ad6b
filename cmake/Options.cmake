# Compiler settings for every target of this project.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# A parent project's -ffast-math, or a fused multiply-add that the source did not ask for, would
# change result bytes.
add_compile_options(-fno-fast-math -ffp-contract=off)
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
