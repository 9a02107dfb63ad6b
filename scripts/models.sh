# shellcheck shell=bash
# Sourced by the hosts' entries of `scripts/bench models`.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# bench_in_python GROUP SCRIPT [ARG...]: runs SCRIPT in the environment of that group of
# scripts/setup, with this tree's package installed as a user would install it.
bench_in_python() {
  local group=$1 python=$cache/$1/bin/python
  shift
  local site=$root/build-bench/$group/site
  export PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH}
  if [[ ${GEMM8_BENCH_ONLY:-} != run ]]; then
    setup build package "$group"
    SKBUILD_BUILD_DIR=build-bench/$group/wheel quietly "$python" -m pip install --no-deps \
      --upgrade --target "$site" "$root"
  fi
  [[ ${GEMM8_BENCH_ONLY:-} == build ]] || "$python" "$@"
}
