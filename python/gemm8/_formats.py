"""Quantized weights as other libraries store them, packed without loss."""

import enum
import operator

import numpy as np

from . import _core
from ._arrays import S8, S32, U8, Array, Operand, View, operand_view, view, wrap
from ._packed import Packed, pack, packed_operand

_AWQ_PLACES = [0, 4, 1, 5, 2, 6, 3, 7]  # in a word, of each of its eight columns


def pack_gguf(data: Array, type: str | enum.Enum, *, bias: "Operand | None" = None) -> Packed:
    """Packs a GGUF tensor, such as `pack_gguf(tensor.data, tensor.tensor_type)`.

    data: uint8, with one row of blocks for each output. A third dimension in front counts experts.
    type: Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2_K to Q6_K, IQ4_NL or MXFP4.

    Like all Packed weights, the result has the shape (inputs, outputs).
    """
    name = type.name if isinstance(type, enum.Enum) else type
    if not isinstance(name, str):
        raise TypeError(f'type is {type!r}; it must be a name, such as "Q4_K"')
    weights, size = _core.gguf_block(name)
    rows = view(data, "data")
    if rows.dtype != U8:
        raise TypeError(f"data holds {data.dtype}; it must hold uint8")
    if rows.ndim not in (2, 3) or (rows.ndim == 3 and len(rows) == 0):
        raise ValueError(
            f"data has shape {rows.shape}; it must be (n, bytes) or (count > 0, n, bytes)"
        )
    blocks, rest = divmod(rows.shape[-1], size)
    if rest:
        raise ValueError(
            f"a row of data has {rows.shape[-1]} bytes, which {name}'s blocks of {size} bytes do "
            f"not divide: the tensor is truncated, or its K is no multiple of {weights}"
        )
    tensor = np.ascontiguousarray(rows if rows.ndim == 3 else rows[np.newaxis])
    handle = _core.pack_gguf(tensor, name, blocks * weights, packed_operand(bias, "bias"))
    return Packed(handle, is_batch=rows.ndim == 3)


def _split(words: View, bits: int) -> View:
    """The fields along the last dimension, a byte each, with the lowest of a word first."""
    if bits not in (2, 4, 8):
        raise ValueError(f"bits is {bits!r}; it must be 2, 4 or 8")
    data = np.ascontiguousarray(words).view(U8)
    fields = [(data >> shift) & (2**bits - 1) for shift in range(0, 8, bits)]
    return np.stack(fields, axis=-1).reshape(*data.shape[:-1], data.shape[-1] * len(fields))


def _words(array: Array, name: str) -> View:
    words = view(array, name)
    if words.dtype != S32 or words.ndim != 2:
        raise ValueError(f"{name} is {array.dtype} of shape {words.shape}; it must be int32, 2-D")
    return words


def _shaped(values: View, shape: tuple[int, ...], name: str) -> View:
    """`values` may also be flat."""
    if values.size != np.prod(shape) or (values.ndim == len(shape) and values.shape != shape):
        raise ValueError(f"{name} has shape {values.shape}, but these weights need {shape}")
    return values.reshape(shape)


def _group_count(k: int, group_size: int, name: str) -> int:
    if operator.index(group_size) < 1:
        raise ValueError(f"{name} is {group_size}; it must be positive")
    return -(-k // group_size)


def pack_matmul_nbits(
    b: Array,
    scales: Array,
    zero_points: "Array | None" = None,
    *,
    k: int,
    block_size: int,
    bits: int = 4,
    bias: "Operand | None" = None,
) -> Packed:
    """Packs the inputs of ONNX Runtime's MatMulNBits. The keywords are its attributes.

    b: uint8 of shape (n, blocks, block_size * bits / 8).
    zero_points: packed uint8, or floats that are whole numbers. By default 2 ** (bits - 1).
    """
    blocks = _group_count(k, block_size, "block_size")
    data = view(b, "b")
    if data.dtype != U8 or data.ndim < 2:
        raise ValueError(f"b is {b.dtype} of shape {data.shape}; it must be uint8, a row an output")
    n = len(data)
    codes = _shaped(_split(data, bits), (n, blocks, block_size), "b, unpacked,")
    codes = codes.reshape(n, blocks * block_size)[:, :k]
    zeros = None
    if zero_points is None:
        codes = (codes - 2 ** (bits - 1)).view(S8)
    elif (given := view(zero_points, "zero_points")).dtype == U8:
        zeros = _split(_shaped(given, (n, -(-blocks * bits // 8)), "zero_points"), bits)
        zeros = zeros[:, :blocks].T
    else:
        floats = _shaped(np.asarray(zero_points, np.float64), (n, blocks), "zero_points")
        if not np.array_equal(floats, np.clip(np.rint(floats), 0, 255)):
            raise NotImplementedError("zero_points must be whole numbers from 0 to 255")
        zeros = floats.astype(U8).T
    scale = _shaped(view(scales, "scales"), (n, blocks), "scales").T
    return pack(
        codes.T,
        scale=wrap(scale, None),
        zero_point=zeros,
        bias=bias,
        group_size=block_size,
        bits=bits,
    )


def _pack_groups(
    codes: View,
    zeros: View,
    scales: Array,
    group_size: int,
    bits: int,
    bias: "Operand | None",
    row_groups: "View | None" = None,
) -> Packed:
    k, n = codes.shape
    group_size = k if group_size == -1 else group_size
    shape = _group_count(k, group_size, "group_size"), n
    _shaped(view(scales, "scales"), shape, "scales")
    return pack(
        codes,
        scale=scales.reshape(shape),
        zero_point=_shaped(zeros, shape, "qzeros, unpacked,"),
        bias=bias,
        group_size=group_size,
        bits=bits,
        row_groups=row_groups,
    )


def pack_gptq(
    qweight: Array,
    qzeros: Array,
    scales: Array,
    g_idx: "Array | None" = None,
    *,
    group_size: int,
    bits: int = 4,
    zeros_are_one_less: bool = True,
    bias: "Operand | None" = None,
) -> Packed:
    """Packs the tensors of a GPTQ layer. A group_size of -1 is one group.

    zeros_are_one_less: whether qzeros holds each zero point less 1, as it does in the first
        checkpoint format. For "gptq_v2" pass False.
    """
    codes = _split(_words(qweight, "qweight").T, bits).T
    zeros = _split(_words(qzeros, "qzeros"), bits)
    if zeros_are_one_less:
        zeros = (zeros + 1) & (2**bits - 1)
    groups = None if g_idx is None else operand_view(g_idx, "g_idx", integral=True)
    return _pack_groups(codes, zeros, scales, group_size, bits, bias, groups)


def pack_awq(
    qweight: Array, qzeros: Array, scales: Array, *, group_size: int, bias: "Operand | None" = None
) -> Packed:
    """Packs a 4-bit AWQ layer in the GEMM layout. A group_size of -1 is one group."""

    def columns(array: Array, name: str) -> View:
        words = _words(array, name)
        rows, count = words.shape
        return _split(words, 4).reshape(rows, count, 8)[..., _AWQ_PLACES].reshape(rows, count * 8)

    codes, zeros = columns(qweight, "qweight"), columns(qzeros, "qzeros")
    return _pack_groups(codes, zeros, scales, group_size, 4, bias)
