# shellcheck shell=bash
# Sourced by scripts/llama, scripts/test-llama and the benchmark: the backend for each llama.cpp, and models.
# shellcheck source=scripts/models.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/models.sh"

# cmake_for HOST SOURCE DIRECTORY: configures a project for the packaged or the native llama.cpp.
cmake_for() {
  local source libraries
  case $1 in
    packaged) source=$cache/llama.cpp-release/source libraries=$cache/llama.cpp/lib ;;
    native) source=$cache/ggml/source libraries="$cache/ggml/native/bin;$cache/ggml/llama/bin" ;;
  esac
  quietly cmake -S "$2" -B "$3" -G Ninja -DLLAMA_SOURCE="$source" -DCMAKE_LIBRARY_PATH="$libraries" "${@:4}"
}

# install_backend HOST PREFIX: installs gemm8, and then the backend from that alone, as a user would.
install_backend() {
  configure build
  build build gemm8 gemm8_static gemm8_blas gemm8_program
  quietly cmake --install "$root/build" --prefix "$2"
  cmake_for "$1" "$2/share/gemm8/ggml" "$2/backend" --install-prefix "$2" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_CXX_FLAGS="-Wall -Wextra -Wshadow -Wno-missing-field-initializers"
  quietly cmake --build "$2/backend" --target install
}

# build_tools HOST PREFIX TARGET...: into build-llama/HOST.
build_tools() {
  cmake_for "$1" "$root/integrations/ggml" "$root/build-llama/$1" -Ugemm8_DIR -DCMAKE_PREFIX_PATH="$2"
  build "build-llama/$1" "${@:3}"
}

# GPT-2's width is a multiple of 256, which the K types need. SmolLM2's is not.
declare -A publishers=([SmolLM2-135M-Instruct]=HuggingFaceTB [gpt2]=openai-community)
real_models=("$cache"/models/{SmolLM2-135M-Instruct,gpt2}.{Q4_0,Q8_0,Q4_K_M}.gguf)
prose=$cache/models/prose.txt

make_real_models() {
  local file name floats python=$cache/torch/bin/python
  mkdir -p "$cache/models"
  for file in "${real_models[@]}"; do
    [[ ! -f $file ]] || continue
    name=$(basename "$file" .gguf) floats=${file%.*.gguf}.F16.gguf
    echo "making $name" >&2
    if [[ ! -f $floats ]]; then
      PYTHONPATH=$cache/ggml/source:$cache/ggml/converter quietly "$python" \
        "$root/integrations/ggml/convert.py" "${publishers[${name%.*}]}/${name%.*}" "$floats.part"
      mv "$floats.part" "$floats"
    fi
    quietly "$cache/llama.cpp/bin/llama-quantize" "$floats" "$file.part" "${name##*.}" "$jobs"
    mv "$file.part" "$file"
  done
}

# Prose that comes with Python: parts of its language reference.
make_prose() {
  mkdir -p "$cache/models"
  python3 -c 'from pydoc_data.topics import topics
print(*" ".join(topics[name] for name in ("objects", "execmodel", "types")).split())' > "$prose"
}

# compare FLAVOUR PREFIX MODEL THREADS PASSES WINDOWS: on that build of ggml, native or avx2.
compare() {
  LD_LIBRARY_PATH=$cache/ggml/$1/bin "$root/build-llama/native/compare" "$2/lib/libgemm8_ggml.so" \
    "$3" "$prose" "${@:4}"
}
