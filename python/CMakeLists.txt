find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(gemm8_python NB_SUPPRESS_WARNINGS src/module.cpp)
target_compile_options(nanobind-static PRIVATE -w)
target_link_libraries(gemm8_python PRIVATE gemm8_static)
target_include_directories(gemm8_python PRIVATE ${PROJECT_SOURCE_DIR})
# The module keeps its copy of the library to itself, whatever else the process has loaded.
target_link_options(gemm8_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
set_target_properties(gemm8_python PROPERTIES OUTPUT_NAME _core)
install(TARGETS gemm8_python LIBRARY DESTINATION gemm8)
