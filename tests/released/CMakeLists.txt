# Programs written for the first release. include/ holds its headers and weights/ what it saved;
# neither is ever edited. Each program is built twice: with those headers, as a binary of that time
# would be, and with today's, as its source would be. Both run on today's shared library.
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)

foreach(source calls.c classes.cpp weights.c)
  cmake_path(GET source STEM stem)
  foreach(kind binary source)
    set(name released_${stem}_${kind})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE gemm8::gemm8)
    target_compile_options(${name} PRIVATE -O1)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/weights)
  endforeach()
  target_include_directories(released_${stem}_binary BEFORE PRIVATE include)
  target_compile_definitions(released_${stem}_binary PRIVATE RELEASED_HEADERS)
endforeach()

# The C++ header is compiled with its user's warnings.
target_compile_options(released_classes_source PRIVATE -Werror=missing-field-initializers)
