# Install rules and packages. Every path is relative, so the installed tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS gemm8 gemm8_blas EXPORT gemm8 INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# A cpuinfo that is linked in lies outside the archive, which would be of no use without it.
if(NOT TARGET cpuinfo::cpuinfo)
  install(TARGETS gemm8_static EXPORT gemm8 INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endif()
set_target_properties(gemm8_blas PROPERTIES INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
install(DIRECTORY include/gemm8 TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY integrations/ggml/backend/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gemm8/ggml)

if(TARGET gemm8_program)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(gemm8_program PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS gemm8_program)
endif()

# The libraries need only the C and C++ runtimes, so the package finds no dependencies.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/gemm8)
install(EXPORT gemm8 NAMESPACE gemm8:: FILE gemm8-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(gemm8-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/gemm8-config.cmake ${PROJECT_BINARY_DIR}/gemm8-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/gemm8.pc.in gemm8.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gemm8.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The gemm8 authors")
  set(CPACK_PACKAGE_VENDOR "The gemm8 authors")
  set(CPACK_PACKAGE_DESCRIPTION "The library with its headers, the drop-in for MKL and oneDNN,
and the conformance driver.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcpuinfo0, libgomp1")  # opened at run time
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY >=)
  include(CPack)
endif()
