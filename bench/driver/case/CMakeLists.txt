# The Case type, its readers and its printer. Needs gemm8.h and the oracle's list of GGUF types,
# but not the library.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gemm8_case STATIC ${sources})
target_include_directories(gemm8_case PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
find_library(GEMM8_CSV_LIBRARY csv REQUIRED)
find_package(yaml-cpp REQUIRED)
target_link_libraries(gemm8_case PRIVATE gemm8_ref ${GEMM8_CSV_LIBRARY} ${YAML_CPP_LIBRARIES})
target_compile_options(gemm8_case PRIVATE $<$<CONFIG:Release>:-O1>)  # for a quick first build
