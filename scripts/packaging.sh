# shellcheck shell=bash
# Sourced by test-install and test-python: a scratch directory, and the tree as a git repository.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
passed=0

export CMAKE_BUILD_PARALLEL_LEVEL=$jobs CMAKE_GENERATOR=Ninja

# step NAME COMMAND...: any failure inside COMMAND ends the script.
step() {
  local name=$1 start=$SECONDS
  shift
  printf '%s ... ' "$name"
  "$@"
  echo "ok ($((SECONDS - start)) s)"
  passed=$((passed + 1))
}

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

needs_only_runtimes() {  # needs_only_runtimes LIBRARY
  if objdump -p "$1" | grep NEEDED |
    grep -vE ' (lib(c|m|dl|pthread|gcc_s|stdc\+\+|gemm8)\.so|ld-linux)'; then
    fail "${1##*/} needs these libraries at load time"
  fi
}

# Commits the working tree, with its uncommitted changes, to the repository at $git_url.
export git_url=file://$work/gemm8.git
snapshot() {
  local git=(git -C "$root" --git-dir="$work/gemm8.git" --work-tree="$root")
  git init -q --bare -b main "$work/gemm8.git"
  "${git[@]}" add -A
  "${git[@]}" -c user.name=gemm8 -c user.email= -c commit.gpgsign=false commit -q -n -m Snapshot
  # Copies of the tree that lie alike in $work are compiled only once. Any earlier, this would
  # change the commands in build/, and compile that again.
  export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$work
}
