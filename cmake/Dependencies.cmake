# What the library itself needs.
find_package(Threads REQUIRED)
find_package(xbyak REQUIRED)

# Not find_package: Debian 12's cpuinfo-config.cmake names files that the package lacks.
find_path(GEMM8_CPUINFO_INCLUDE_DIR cpuinfo.h REQUIRED)
find_library(GEMM8_CPUINFO_LIBRARY cpuinfo REQUIRED)
add_library(cpuinfo::cpuinfo UNKNOWN IMPORTED)
set_target_properties(cpuinfo::cpuinfo PROPERTIES
  IMPORTED_LOCATION ${GEMM8_CPUINFO_LIBRARY}
  INTERFACE_INCLUDE_DIRECTORIES ${GEMM8_CPUINFO_INCLUDE_DIR})

if(GEMM8_OPENMP)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()
