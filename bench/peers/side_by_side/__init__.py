"""Times gemm8 beside its peers and reports the result. scripts/bench runs it."""
