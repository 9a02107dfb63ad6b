# The plug-in needs ONNX Runtime's headers and nothing else of it. Its wheel has none, so they come
# from an installed copy, or else from conda-forge's package.
function(gemm8_find_onnxruntime)
  find_path(GEMM8_ONNXRUNTIME_INCLUDE_DIR onnxruntime_ep_c_api.h ${ARGN}
            PATH_SUFFIXES onnxruntime onnxruntime/core/session)
  # Version 1.23 has that header too.
  if(GEMM8_ONNXRUNTIME_INCLUDE_DIR)
    file(STRINGS ${GEMM8_ONNXRUNTIME_INCLUDE_DIR}/onnxruntime_c_api.h version
         REGEX "^#define ORT_API_VERSION")
    string(REGEX MATCH "[0-9]+" version "${version}")
    if(version LESS 24)
      message(STATUS "gemm8: ${GEMM8_ONNXRUNTIME_INCLUDE_DIR} is older than ONNX Runtime 1.24")
      unset(GEMM8_ONNXRUNTIME_INCLUDE_DIR CACHE)
    endif()
  endif()
endfunction()

gemm8_find_onnxruntime()
if(NOT GEMM8_ONNXRUNTIME_INCLUDE_DIR)
  find_program(GEMM8_CONDA NAMES micromamba mamba conda)
  if(GEMM8_CONDA)
    message(STATUS "gemm8: fetching the headers of ONNX Runtime with ${GEMM8_CONDA}")
    set(prefix ${CMAKE_CURRENT_BINARY_DIR}/headers)
    execute_process(COMMAND ${GEMM8_CONDA} create --quiet --yes --prefix ${prefix} --no-deps
                            --override-channels --channel conda-forge onnxruntime-cpp=1.24.2=*cpu)
    gemm8_find_onnxruntime(PATHS ${prefix}/include)
  endif()
endif()
if(NOT GEMM8_ONNXRUNTIME_INCLUDE_DIR)
  set(advice "Put micromamba, mamba or conda on PATH, or ONNX Runtime 1.24+ in CMAKE_PREFIX_PATH.")
  if(NOT SKBUILD)
    message(FATAL_ERROR "GEMM8_BUILD_ONNXRUNTIME needs the headers of ONNX Runtime. ${advice}")
  endif()
  # The rest of the Python package is of use without it.
  message(WARNING "The plug-in for ONNX Runtime is left out, for want of headers. ${advice}")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(gemm8_onnxruntime MODULE ${sources})
target_include_directories(gemm8_onnxruntime SYSTEM PRIVATE ${GEMM8_ONNXRUNTIME_INCLUDE_DIR})
# One file is all that a host has to load, and its copy of gemm8 is its own.
target_link_libraries(gemm8_onnxruntime PRIVATE gemm8_static)
target_link_options(gemm8_onnxruntime PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)

if(SKBUILD)
  add_dependencies(gemm8_python gemm8_onnxruntime)
  install(TARGETS gemm8_onnxruntime LIBRARY DESTINATION gemm8)
elseif(GEMM8_INSTALL)
  install(TARGETS gemm8_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
