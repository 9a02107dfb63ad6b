find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_path(GEMM8_FMT_INCLUDE_DIR fmt/core.h REQUIRED)
find_path(GEMM8_ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
find_library(GEMM8_ZYDIS_LIBRARY Zydis REQUIRED)

add_subdirectory(driver/case)

# Everything but the command line, so that tests can run cases in their own process.
file(GLOB sources CONFIGURE_DEPENDS
  driver/*.cpp driver/data/*.cpp driver/generate/*.cpp driver/report/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(gemm8_driver STATIC ${sources})
target_include_directories(gemm8_driver SYSTEM PRIVATE ${GEMM8_ZYDIS_INCLUDE_DIR})
target_include_directories(gemm8_driver SYSTEM PRIVATE ${GEMM8_FMT_INCLUDE_DIR})
target_compile_definitions(gemm8_driver PRIVATE FMT_HEADER_ONLY)
target_link_libraries(gemm8_driver PRIVATE pugixml::pugixml ${CMAKE_DL_LIBS})
set_source_files_properties(driver/report/record.cpp PROPERTIES COMPILE_DEFINITIONS
  GEMM8_BUILD_NAME="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}, $<CONFIG>")
target_link_libraries(gemm8_driver
  PUBLIC gemm8_case gemm8_ref gemm8_static
  PRIVATE nlohmann_json::nlohmann_json xxhash::xxhash ${GEMM8_ZYDIS_LIBRARY})
# The compute limit of --plot.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(gemm8_driver PRIVATE micro/dot_steps.cpp micro/workload.cpp)
  target_link_libraries(gemm8_driver PRIVATE xbyak::xbyak)
endif()
target_compile_options(gemm8_driver PRIVATE -fno-math-errno -fno-trapping-math)

add_executable(gemm8_program driver/main.cpp)
target_link_libraries(gemm8_program PRIVATE gemm8_driver CLI11::CLI11)
set_target_properties(gemm8_program PROPERTIES OUTPUT_NAME gemm8)

# Only the loops over data repay the time that full optimization takes.
set(light_sources ${sources} driver/main.cpp)
list(FILTER light_sources EXCLUDE REGEX "/(data/draw|data/outputs|data/tensor|timing)\\.cpp$")
set_source_files_properties(${light_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

# bench/peers links its implementations into the program and defines GEMM8_HAS_PEERS for it.
if(GEMM8_BUILD_BENCHMARKS)
  add_subdirectory(micro)
endif()
if(GEMM8_PEERS_DIR)
  add_subdirectory(peers)
endif()
