"""Weights in the layout that the kernels read."""

import operator
import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._arrays import (
    BF16,
    F16,
    F32,
    S32,
    Array,
    DType,
    Operand,
    View,
    operand_view,
    readable,
    view,
    wrap,
)
from ._quantization import BYTE_TYPES, Quantization, fields_for

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Into: TypeAlias = "Array | Callable[[int], Array] | None"

_SCALE_TYPES = {4: F32, 5: BF16, 6: F16}  # by gemm8_type


class Packed:
    """Immutable weights, with their scales, zero points and bias. pack() makes them.

    The bytes are the same on every CPU, so files and pickles can move between machines.
    """

    def __init__(self, handle: _core.Packed, is_batch: bool = False) -> None:
        count, k, n, code, nbytes = handle.info()
        self._handle = handle
        self._shape = (count, k, n) if is_batch or count > 1 else (k, n)
        self._dtype = BYTE_TYPES[code]
        self._nbytes = nbytes
        self._group_size, self._bits, self._gguf_type = handle.groups()
        has_vectors = handle.scales() is not None or handle.bias() is not None
        self._has_floats = has_vectors or self._group_size > 0

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the array that was packed. One matrix from a file or from bytes has (k, n)."""
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def nbytes(self) -> int:
        """The size in memory and on disk."""
        return self._nbytes

    @property
    def bits(self) -> int:
        return self._bits

    @property
    def group_size(self) -> int | None:
        """The rows that share a scale, if the scales vary along k."""
        return self._group_size or None

    @property
    def gguf_type(self) -> str | None:
        return self._gguf_type or None

    @property
    def scales(self) -> View | None:
        """One for each column, read-only, as are the zero points and the bias.

        Grouped weights give copies of their scales and zero points, with a row for each group.
        Those of a GGUF tensor are only in to_gguf().
        """
        if self._group_size and not self._gguf_type:
            return self._groups()[0]
        return self._per_column(self._handle.scales())

    @property
    def zero_points(self) -> View | None:
        if self._handle.group_arrays()[1]:
            return self._groups()[1]
        return self._per_column(self._handle.zero_points())

    @property
    def row_groups(self) -> View | None:
        """The group of each of the k rows, for grouped weights that are not from GGUF."""
        return self._groups()[2] if self._group_size and not self._gguf_type else None

    @property
    def bias(self) -> View | None:
        return self._per_column(self._handle.bias())

    def unpack(self) -> View:
        """The integers, a byte each."""
        if self._gguf_type:
            raise ValueError("weights from a GGUF tensor have only dequantize() and to_gguf()")
        return self._unpacked(self._dtype)

    def dequantize(self) -> View:
        """(values - zero_points) * scales, in float32."""
        return self._unpacked(F32)

    def to_gguf(self) -> View:
        """The tensor that pack_gguf() was given, bit for bit."""
        *batch, k, n = self._shape
        weights, size = _core.gguf_block(self._gguf_type) if self._gguf_type else (1, 0)
        result = np.empty((*batch, n, k // weights * size), np.uint8)
        self._handle.unpack_gguf(result)
        return result

    def select(self, columns: Operand) -> "Packed":
        """New weights from the listed columns, in that order, with their scales and bias."""
        indices = operand_view(columns, "columns", integral=True)
        if indices.ndim != 1:
            raise ValueError(f"columns has shape {indices.shape}; it must be a list of indices")
        selected = self._handle.select(np.ascontiguousarray(indices, S32))
        return Packed(selected, is_batch=len(self._shape) == 3)

    def save(self, path: Path) -> None:
        """Replaces the file atomically."""
        self._handle.save(os.fspath(path))

    @staticmethod
    def load(path: Path) -> "Packed":
        """Maps the file, without a copy, and verifies it. Raises OSError or FormatError."""
        return Packed(_core.load(os.fspath(path)))

    def to_bytes(self) -> bytes:
        """What save() writes."""
        return self._handle.serialize()

    @staticmethod
    def from_bytes(image: bytes | bytearray | memoryview) -> "Packed":
        if not isinstance(image, bytes | bytearray | memoryview):
            raise TypeError(f"image is a {type(image).__name__}; it must be bytes")
        return Packed(_core.deserialize(bytes(image)))

    @staticmethod
    def borrow(image: Array) -> "Packed":
        """As from_bytes, but reads a uint8 array or tensor where it lies, and keeps it alive.

        It must start at a multiple of 64 bytes, and must not change while the weights are in use.
        """
        values = view(image, "image")
        if values.dtype != np.uint8 or values.ndim != 1 or not values.flags.c_contiguous:
            raise TypeError("image must be a contiguous vector of uint8")
        return Packed(_core.borrow(values))

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed.from_bytes, (self.to_bytes(),), {"_shape": self._shape}

    def __repr__(self) -> str:
        return f"<gemm8.Packed {self._shape} {self._dtype}>"

    def _per_column(self, values: View | None) -> View | None:
        return values if values is None or len(self._shape) == 3 else values[0]

    def _groups(self) -> tuple[View, View, View]:
        *batch, k, n = self._shape
        shape = *batch, -(-k // self._group_size), n
        scales = np.empty(shape, _SCALE_TYPES[self._handle.group_arrays()[0]])
        zero_points, row_groups = np.empty(shape, S32), np.empty(k, S32)
        self._handle.unpack_groups(scales, zero_points, row_groups)
        return wrap(scales, None), zero_points, row_groups

    def _unpacked(self, dtype: DType) -> View:
        result = np.empty(self._shape, dtype)
        self._handle.unpack(result)
        return result


# Pickles name the public class, so they outlive a change to this package's modules.
Packed.__module__ = Packed.from_bytes.__module__ = "gemm8"


def packed_operand(value: "Operand | None", name: str, integral: bool = False) -> View | None:
    if value is None:
        return None
    return readable(operand_view(value, name, integral), as_operand=True)


class _Memory:
    """Gives the caller's array to the native module, which keeps this alive with the weights."""

    def __init__(self, into: "Array | Callable[[int], Array]", sources: tuple[View | None, ...]):
        self._into, self._sources = into, sources

    def __call__(self, size: int) -> View:
        self._array = view(self._into(size) if callable(self._into) else self._into, "into")
        flags = self._array.flags
        if self._array.dtype != np.uint8 or self._array.ndim != 1 or not flags.c_contiguous:
            raise TypeError("into must be a contiguous vector of uint8")
        if not flags.writeable:
            raise ValueError("into is read-only")
        sources, self._sources = self._sources, ()
        if any(x is not None and np.may_share_memory(x, self._array[:size]) for x in sources):
            raise ValueError("into overlaps what is being packed")
        return self._array


def memory_of(into: Into, *sources: View | None) -> _Memory | None:
    return None if into is None else _Memory(into, sources)


def group_fields(
    k: int, group_size: int | None, bits: int, row_groups: "Operand | None"
) -> tuple[int, int, View | None]:
    if group_size is not None and not 0 < operator.index(group_size) < 2**31:
        raise ValueError(f"group_size is {group_size}; it must be from 1 to {2**31 - 1}")
    if bits not in (2, 4, 8) or (bits != 8 and group_size is None):
        raise ValueError(f"bits is {bits!r}; it must be 8, or with a group_size 2, 4 or 8")
    groups = None
    if row_groups is not None:
        groups = np.ascontiguousarray(operand_view(row_groups, "row_groups", integral=True), S32)
        if groups.shape != (k,):
            raise ValueError(f"row_groups has shape {groups.shape}; it must be ({k},)")
        if group_size is not None and np.array_equal(groups, np.arange(k) // group_size):
            groups = None  # so that calls need not gather
    return int(group_size or 0), int(bits), groups


def pack(
    b: Array,
    *,
    quantization: Quantization | None = None,
    scale: "Operand | None" = None,
    zero_point: "Operand | None" = None,
    bias: "Operand | None" = None,
    refuse_nan: bool = False,
    group_size: int | None = None,
    bits: int = 8,
    row_groups: "Operand | None" = None,
    into: Into = None,
) -> Packed:
    """Packs weights of shape (k, n) or (count, k, n). For (n, k) weights pass `w.T`.

    Floats are quantized: as `quantization` says, or with `scale`, or else symmetrically per
    column. scale, zero_point and bias have one value, or one per column, and broadcast against b.

    With refuse_nan, a weight that is NaN or an infinity is a ValueError. By default NaN counts as
    0 and an infinity saturates.

    With group_size, each column has a scale and a zero point for every so many rows, of shape
    (groups, n) if they are given, and the weights may have 2, 4 or 8 bits. row_groups names the
    group of each row, where the groups do not follow one another.

    into: memory for the result, which then keeps it alive: a vector of uint8 that starts at a
        multiple of 64 bytes, or a function that gives one for a size. It gets what save() writes.
    """
    matrices = view(b, "b")
    if matrices.ndim not in (2, 3) or (matrices.ndim == 3 and len(matrices) == 0):
        raise ValueError(f"b has shape {matrices.shape}; it must be (k, n) or (count > 0, k, n)")
    default = Quantization("symmetric", "tensor" if group_size else "column")
    scaling = packed_operand(scale, "scale"), packed_operand(zero_point, "zero_point", True)
    biases = packed_operand(bias, "bias")
    handle = _core.pack(
        memory_of(into, matrices, *scaling, biases),
        readable(matrices if matrices.ndim == 3 else matrices[np.newaxis]),
        fields_for(matrices, quantization, scale, zero_point, "", default),
        scaling,
        biases,
        bool(refuse_nan),
        group_fields(matrices.shape[-2], group_size, bits, row_groups),
    )
    return Packed(handle, is_batch=matrices.ndim == 3)
