"""Quantized weights as other libraries store them, packed without loss and given back."""

import enum
import operator

import numpy as np

from . import _core
from ._arrays import S8, S32, U8, Array, Operand, View, view
from ._packed import Into, Packed, group_fields, memory_of, packed_operand

_DENSE, _GPTQ, _AWQ = 1, 2, 3  # gemm8_code_layout
_AWQ_PLACES = [0, 4, 1, 5, 2, 6, 3, 7]  # in a word, of each of its eight columns


def pack_gguf(
    data: Array, type: str | enum.Enum, *, bias: "Operand | None" = None, into: Into = None
) -> Packed:
    """Packs a GGUF tensor, such as `pack_gguf(tensor.data, tensor.tensor_type)`.

    data: uint8, with one row of blocks for each output. A third dimension in front counts experts.
    type: Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2_K to Q6_K, IQ4_NL or MXFP4.
    into: as in pack().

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
    biases = packed_operand(bias, "bias")
    memory = memory_of(into, tensor, biases)
    handle = _core.pack_gguf(memory, tensor, name, blocks * weights, biases)
    return Packed(handle, is_batch=rows.ndim == 3)


def _per_byte(bits: int) -> int:
    if bits not in (2, 4, 8):
        raise ValueError(f"bits is {bits!r}; it must be 2, 4 or 8")
    return 8 // bits


def _split(words: View, bits: int) -> View:
    """The fields along the last dimension, a byte each, with the lowest of a word first."""
    data = np.ascontiguousarray(words).view(U8)
    fields = [(data >> bits * i) & (2**bits - 1) for i in range(_per_byte(bits))]
    return np.stack(fields, axis=-1).reshape(*data.shape[:-1], data.shape[-1] * len(fields))


def _join(fields: View, bits: int, length: int = 0) -> View:
    """The reverse of _split, in bytes. Rows are filled up with zeros, to at least `length`."""
    count = _per_byte(bits)
    padded = np.zeros((len(fields), -(-max(length, fields.shape[1]) // count) * count), U8)
    padded[:, : fields.shape[1]] = fields
    joined: View = np.bitwise_or.reduce([padded[:, i::count] << bits * i for i in range(count)])
    return joined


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


def _pack_codes(
    data: View,
    codes: tuple[int, int, int, int],
    scales: View,
    zeros: View | None,
    groups: tuple[int, int, View | None],
    bias: "Operand | None",
    into: Into,
) -> Packed:
    """codes: k, n, the layout and the stride of a column. Without zeros they are biased."""
    data = np.ascontiguousarray(data)
    scaling = np.ascontiguousarray(scales), None if zeros is None else np.ascontiguousarray(zeros)
    biases = packed_operand(bias, "bias")
    memory = memory_of(into, data, *scaling, biases)
    return Packed(_core.pack_codes(memory, data, (*codes, zeros is None), scaling, biases, groups))


def pack_matmul_nbits(
    b: Array,
    scales: Array,
    zero_points: "Array | None" = None,
    *,
    k: int,
    block_size: int,
    bits: int = 4,
    bias: "Operand | None" = None,
    into: Into = None,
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
    if block_size % _per_byte(bits) != 0:
        raise ValueError(f"block_size is {block_size}, which does not fill whole bytes")
    _shaped(data, (n, blocks, block_size * bits // 8), "b")
    if zero_points is None:
        zeros = None
    elif (given := view(zero_points, "zero_points")).dtype == U8:
        zeros = _split(_shaped(given, (n, -(-blocks * bits // 8)), "zero_points"), bits)
        zeros = zeros[:, :blocks].T
    else:
        floats = _shaped(np.asarray(zero_points, np.float64), (n, blocks), "zero_points")
        if not np.array_equal(floats, np.clip(np.rint(floats), 0, 255)):
            raise NotImplementedError("zero_points must be whole numbers from 0 to 255")
        zeros = floats.astype(U8).T
    scale = _shaped(view(scales, "scales"), (n, blocks), "scales").T
    groups = group_fields(k, block_size, bits, None)
    return _pack_codes(data, (k, n, _DENSE, blocks * block_size), scale, zeros, groups, bias, into)


def _pack_words(
    words: View,
    codes: tuple[int, int, int],
    zeros: View,
    scales: Array,
    groups: "tuple[int, int, Array | None]",
    bias: "Operand | None",
    into: Into,
) -> Packed:
    (k, n, _), (group_size, bits, g_idx) = codes, groups
    group_size = k if group_size == -1 else group_size
    shape = _group_count(k, group_size, "group_size"), n
    scale = _shaped(view(scales, "scales"), shape, "scales")
    zeros = _shaped(zeros, shape, "qzeros, unpacked,")
    fields = group_fields(k, group_size, bits, g_idx)
    return _pack_codes(words, (*codes, 0), scale, zeros, fields, bias, into)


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
    into: Into = None,
) -> Packed:
    """Packs the tensors of a GPTQ layer. A group_size of -1 is one group.

    zeros_are_one_less: whether qzeros holds each zero point less 1, as it does in the first
        checkpoint format. For "gptq_v2" pass False.
    """
    words = _words(qweight, "qweight")
    zeros = _split(_words(qzeros, "qzeros"), bits)
    if zeros_are_one_less:
        zeros = (zeros + 1) & (2**bits - 1)
    codes = len(words) * 32 // bits, words.shape[1], _GPTQ
    return _pack_words(words, codes, zeros, scales, (group_size, bits, g_idx), bias, into)


def _in_order(fields: View, order: list[int]) -> View:
    rows, count = fields.shape
    return fields.reshape(rows, count // 8, 8)[..., order].reshape(rows, count)


def pack_awq(
    qweight: Array,
    qzeros: Array,
    scales: Array,
    *,
    group_size: int,
    bias: "Operand | None" = None,
    into: Into = None,
) -> Packed:
    """Packs a 4-bit AWQ layer in the GEMM layout. A group_size of -1 is one group."""
    words = _words(qweight, "qweight")
    zeros = _in_order(_split(_words(qzeros, "qzeros"), 4), _AWQ_PLACES)
    codes = len(words), words.shape[1] * 8, _AWQ
    return _pack_words(words, codes, zeros, scales, (group_size, 4, None), bias, into)


def _unsigned(packed: Packed, name: str, keeps_order: bool = False) -> tuple[View, View, View]:
    """The codes, zero points and scales, as these formats would hold them."""
    groups = packed.row_groups
    if groups is None or len(packed.shape) != 2:
        raise ValueError(f"{name} holds one matrix of integers in groups, which {packed} is not")
    if not keeps_order and (np.diff(groups) < 0).any():
        raise ValueError(f"{name} has no place for the row_groups of these weights")
    scales, zeros, _ = packed._groups()
    bias = 2 ** (packed.bits - 1) if packed.dtype == S8 else 0
    return packed.unpack().view(U8) + np.uint8(bias), zeros + bias, scales


def _check_fit(packed: Packed, zeros: View, name: str, k_step: int) -> None:
    (k, n), n_step = packed.shape, 32 // packed.bits
    if k % k_step != 0 or n % n_step != 0:
        raise ValueError(f"{name} needs multiples of ({k_step}, {n_step}), not {packed.shape}")
    if zeros.max(initial=0) >= 2**packed.bits:
        raise ValueError(f"these zero points do not fit in {name}'s {packed.bits} bits")


def to_matmul_nbits(packed: Packed) -> tuple[View, View, View | None]:
    """b, scales and zero_points, as pack_matmul_nbits() takes them. The padding is zeros.

    Zero points are packed if they fit, and else floats.
    """
    codes, zeros, scales = _unsigned(packed, "MatMulNBits")
    (blocks, n), bits, size = zeros.shape, packed.bits, packed.group_size or 0
    b = _join(codes.T, bits, blocks * size).reshape(n, blocks, size * bits // 8)
    if packed.zero_points is None and packed.dtype == S8:
        return b, scales.T.copy(), None
    fits = zeros.max(initial=0) < 2**bits
    return b, scales.T.copy(), _join(zeros.T, bits) if fits else zeros.T.astype(scales.dtype, "C")


def to_gptq(packed: Packed, *, zeros_are_one_less: bool = True) -> tuple[View, View, View, View]:
    """qweight, qzeros, scales and g_idx, as pack_gptq() takes them."""
    codes, zeros, scales = _unsigned(packed, "GPTQ", keeps_order=True)
    bits = packed.bits
    _check_fit(packed, zeros, "GPTQ", 32 // bits)
    qzeros = _join((zeros - int(zeros_are_one_less)) & (2**bits - 1), bits).view(S32)
    return _join(codes.T, bits).view(S32).T.copy(), qzeros, scales, packed._groups()[2]


def to_awq(packed: Packed) -> tuple[View, View, View]:
    """qweight, qzeros and scales, as pack_awq() takes them."""
    codes, zeros, scales = _unsigned(packed, "AWQ")
    if packed.bits != 4:
        raise ValueError(f"AWQ has 4 bits, but these weights have {packed.bits}")
    _check_fit(packed, zeros, "AWQ", 1)
    order = [_AWQ_PLACES.index(place) for place in range(8)]
    qweight, qzeros = (_join(_in_order(x, order), 4).view(S32) for x in (codes, zeros))
    return qweight, qzeros, scales
