"""divergence.py THEIRS OURS: two files of llama-perplexity's predictions must nearly agree.

That program can compare them itself, but it may exit before its log has printed the result.
"""

import math
import struct
import sys
from pathlib import Path

# Rounding can change a token's experts.
MOST_DIVERGENCE = 0.003


def log_probabilities(path: str) -> list[list[float]]:
    data = Path(path).read_bytes()
    header = struct.Struct("8s3i")
    _, context, vocabulary, chunks = header.unpack_from(data)
    row = struct.Struct(f"2f{vocabulary}H{vocabulary % 2 * 2}x")
    rows = row.iter_unpack(data[header.size + 4 * context * chunks :])
    return [[least + step * level for level in levels] for step, least, *levels in rows]


if __name__ == "__main__":
    theirs, ours = map(log_probabilities, sys.argv[1:])
    divergence = sum(
        math.exp(p) * (p - q)
        for rows in zip(theirs, ours, strict=True)
        for p, q in zip(*rows, strict=True)
    ) / len(theirs)
    print(f"KL divergence {divergence:.5f} ... ", end="")
    assert abs(divergence) < MOST_DIVERGENCE
