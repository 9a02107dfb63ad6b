# Finds the llama.cpp that LLAMA_SOURCE names, and sets tested_version to its ggml's.
set(LLAMA_SOURCE "" CACHE PATH "llama.cpp's source tree; a backend needs headers that it does not install")
if(NOT EXISTS "${LLAMA_SOURCE}/ggml/src/ggml-backend-impl.h")
  message(FATAL_ERROR "LLAMA_SOURCE must name llama.cpp's source tree, but it is '${LLAMA_SOURCE}'")
endif()
file(STRINGS "${LLAMA_SOURCE}/ggml/CMakeLists.txt" source_version
     REGEX "^set\\(GGML_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM source_version REPLACE "[^0-9]" "")
list(JOIN source_version . source_version)

# Version 0.11.1 has the tables of 0.12.0, and stands in for it where only binaries are packaged.
if(source_version MATCHES "^0\\.(11\\.1|12\\.0)$")
  set(tested_version 0.12.0)
elseif(source_version STREQUAL 1.0.0)
  set(tested_version 1.0.0)
else()
  message(FATAL_ERROR "gemm8's backend was tested with ggml 0.12.0 and 1.0.0, but ${LLAMA_SOURCE} "
                      "has ggml ${source_version}")
endif()

# Makes the target host::NAME of a library of llama.cpp's build.
function(find_host_library name)
  find_library(${name}_library lib${name}.so HINTS "${LLAMA_SOURCE}/build/bin")
  if(NOT ${name}_library)
    message(FATAL_ERROR "Found no lib${name}.so. Build llama.cpp with shared libraries, and name "
                        "their folder in CMAKE_LIBRARY_PATH.")
  endif()
  add_library(host::${name} SHARED IMPORTED GLOBAL)
  set_target_properties(host::${name} PROPERTIES IMPORTED_LOCATION "${${name}_library}")
  target_include_directories(host::${name} INTERFACE
    "${LLAMA_SOURCE}/include" "${LLAMA_SOURCE}/ggml/include" "${LLAMA_SOURCE}/ggml/src")
endfunction()
