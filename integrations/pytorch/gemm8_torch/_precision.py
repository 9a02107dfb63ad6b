"""How finely weights are quantized."""

from dataclasses import dataclass

import torch

import gemm8

_DEFAULT_GROUP_SIZE = 32


@dataclass(frozen=True)
class Precision:
    bits: int
    group_size: int | None

    def __post_init__(self) -> None:
        # Checked here too, since a model on the meta device packs nothing.
        if self.bits not in (2, 4, 8):
            raise ValueError(f"bits is {self.bits!r}; it must be 2, 4 or 8")
        size = self.group_size
        if size is not None and not (isinstance(size, int) and size > 0 and size % 16 == 0):
            raise ValueError(f"group_size is {size!r}; it must be a positive multiple of 16")

    def pack(self, values: torch.Tensor) -> gemm8.Packed:
        if self.bits == 8:
            return gemm8.pack(values, group_size=self.group_size, refuse_nan=True)
        # So few levels need a zero point, and short groups.
        return gemm8.pack(
            values,
            quantization=gemm8.Quantization("asymmetric"),
            bits=self.bits,
            group_size=self.group_size or _DEFAULT_GROUP_SIZE,
            refuse_nan=True,
        )
