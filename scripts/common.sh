# shellcheck shell=bash
# Sourced by the scripts: where things are, and how to build.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034  # for the scripts that source this
cache=${XDG_CACHE_HOME:-$HOME/.cache}/gemm8
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

die() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# setup GROUP...: installs what is missing.
setup() { "$root/scripts/setup" "$@"; }

find_conda() { type -P micromamba || type -P mamba || type -P conda; }

# quietly COMMAND...: shows the output only if COMMAND fails.
quietly() {
  local output status=0
  output=$("$@" 2>&1) || status=$?
  ((status == 0)) || echo "$output" >&2
  return "$status"
}

# configure DIRECTORY [CMAKE_OPTION...]
configure() {
  local directory=$root/$1 generator=()
  shift
  [[ -f $directory/CMakeCache.txt ]] || generator=(-G Ninja)
  quietly cmake -S "$root" -B "$directory" "${generator[@]}" "$@"
}

# build DIRECTORY [TARGET...]: standard output is left to the program that is run next.
build() {
  local command=(cmake --build "$root/$1" --parallel "$jobs")
  shift
  (($# == 0)) || command+=(--target "$@")
  if [[ -t 2 ]]; then "${command[@]}" >&2; else quietly "${command[@]}"; fi
}
