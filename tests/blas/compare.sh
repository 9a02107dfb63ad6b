#!/usr/bin/env bash
# compare.sh REAL RELINKED DROP_IN PEERS: client.c must print the same with MKL and oneDNN, relinked
# to the drop-in, and with the drop-in preloaded.
set -euo pipefail
real=$1 relinked=$2 drop_in=$3
# conda-forge's oneDNN needs its own libstdc++, and a preloaded library would bring the system's.
with_peers=(env "LD_LIBRARY_PATH=$4/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  MKL_THREADING_LAYER=SEQUENTIAL OMP_NUM_THREADS=1)

# run ENTRIES COMMAND...: makes sure that the drop-in provides that many of the six entries.
run() {
  local expected=$1 providers
  shift
  providers=$("$@" providers)
  if (($(grep -c gemm8_blas <<< "$providers") != expected)); then
    printf '%s calls into:\n%s\n' "$*" "$providers" >&2
    return 1
  fi
  "$@"
}

expected=$(run 0 "${with_peers[@]}" "$real")
after_relinking=$(run 6 "$relinked")
preloaded=$(run 6 "${with_peers[@]}" "LD_PRELOAD=$drop_in" "$real")
diff <(echo "$expected") <(echo "$after_relinking") | head -n 40
diff <(echo "$expected") <(echo "$preloaded") | head -n 40
echo "$(wc -l <<< "$expected") calls agree"
