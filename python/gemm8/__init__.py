"""Exact int8 matrix products with a fused epilogue, for NumPy arrays and PyTorch tensors."""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _core, ops
from ._convolution import ConvolutionOptions, PackedFilter, conv1d, conv2d, conv3d, pack_filter
from ._core import FormatError
from ._elementwise import elementwise
from ._formats import (
    pack_awq,
    pack_gguf,
    pack_gptq,
    pack_matmul_nbits,
    to_awq,
    to_gptq,
    to_matmul_nbits,
)
from ._linear import Linear
from ._matmul import matmul
from ._options import Options
from ._packed import Packed, pack
from ._quantization import Quantization, find_quantization
from ._settings import available_isas, get_isa, get_num_threads, set_max_isa, set_num_threads

__version__ = _core.version()
__all__ = [
    "ConvolutionOptions",
    "FormatError",
    "Linear",
    "Options",
    "Packed",
    "PackedFilter",
    "Quantization",
    "available_isas",
    "conv1d",
    "conv2d",
    "conv3d",
    "elementwise",
    "find_quantization",
    "get_isa",
    "get_num_threads",
    "matmul",
    "ops",
    "pack",
    "pack_awq",
    "pack_filter",
    "pack_gguf",
    "pack_gptq",
    "pack_matmul_nbits",
    "set_max_isa",
    "set_num_threads",
    "to_awq",
    "to_gptq",
    "to_matmul_nbits",
]

if not TYPE_CHECKING:  # a checker would take any misspelt name for valid

    def __getattr__(name: str) -> object:
        if name in ("onnxruntime", "torch"):  # imported on first use, since the hosts are optional
            return import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
