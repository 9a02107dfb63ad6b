"""The native module. It reads uint16 as bfloat16. Only dense_tensor takes tensors."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Operand: TypeAlias = _Array | None
# op, alpha, beta, operand, operand2
_PostOp: TypeAlias = tuple[int, float, float, _Operand, _Operand]
# offset, accumulate, bias, post_ops, c_scale, c_zero_point
_Epilogue: TypeAlias = tuple[_Operand, bool, _Operand, list[_PostOp], _Operand, _Operand]
# scale, zero point
_Scaling: TypeAlias = tuple[_Operand, _Operand]
# range, form, type, narrow
_Quantization: TypeAlias = tuple[int, int, int, int]
# k_group, bits, the group of each row
_Groups: TypeAlias = tuple[int, int, _Operand]
# k, n, the layout, the stride of a column in DENSE, whether the codes are biased s8
_Codes: TypeAlias = tuple[int, int, int, int, bool]
_Memory: TypeAlias = Callable[[int], _Array] | None
# ISA, threads
_Execution: TypeAlias = tuple[int, int]
# size, kernel, stride, dilation, padding before and after
_Axis: TypeAlias = tuple[int, int, int, int, int, int]
# batch, in_channels, out_channels, groups, gemm8_padding, one to three axes
_Geometry: TypeAlias = tuple[int, int, int, int, int, Sequence[_Axis]]

class FormatError(ValueError): ...

class Packed:
    def info(self) -> tuple[int, int, int, int, int]: ...  # count, k, n, type, bytes
    def groups(self) -> tuple[int, int, str]: ...  # k_group, bits, GGUF type
    def group_arrays(self) -> tuple[int, bool]: ...  # the scales' type, any zero points
    def unpack_groups(self, scales: _Array, zero_points: _Array, row_groups: _Array, /) -> None: ...
    def unpack_gguf(self, dense: _Array, /) -> None: ...
    def column_sums(self) -> _Operand: ...
    def scales(self) -> _Operand: ...
    def zero_points(self) -> _Operand: ...
    def bias(self) -> _Operand: ...
    def unpack(self, out: _Array, /) -> None: ...
    def select(self, columns: _Array, /) -> Packed: ...
    def save(self, path: str | bytes, /) -> None: ...
    def serialize(self) -> bytes: ...

def pack(
    memory: _Memory,
    b: _Array,
    quantization: _Quantization,
    scaling: _Scaling,
    bias: _Operand,
    refuse_nan: bool,
    groups: _Groups,
    /,
) -> Packed: ...
def pack_codes(
    memory: _Memory,
    data: _Array,
    codes: _Codes,
    scaling: _Scaling,
    bias: _Operand,
    groups: _Groups,
    /,
) -> Packed: ...
def pack_gguf(memory: _Memory, tensor: _Array, type: str, k: int, bias: _Operand, /) -> Packed: ...
def gguf_block(type: str, /) -> tuple[int, int]: ...  # weights, bytes
def load(path: str | bytes, /) -> Packed: ...
def borrow(image: _Array, /) -> Packed: ...
def deserialize(image: bytes, /) -> Packed: ...
def matmul(
    a: _Array,
    b: _Operand,
    packed_b: Packed | None,
    c: _Array,
    k: int,
    a_quantization: _Quantization,
    propagate_nan: bool,
    a_scaling: _Scaling,
    a_group: int,
    b_scaling: _Scaling,
    epilogue: _Epilogue,
    execution: _Execution,
    /,
) -> None: ...
def dense_rows(
    x: _Array,
    weights: Packed,
    out: _Array,
    quantization: _Quantization,
    propagate_nan: bool,
    bias: _Operand,
    post_ops: Sequence[object],  # each is a _PostOp
    threads: int,
    /,
) -> None: ...
def dense_tensor(
    x: object,
    weights: Packed,
    quantization: _Quantization,
    propagate_nan: bool,
    bias: object,
    post_ops: Sequence[object],
    threads: int,
    /,
) -> Any: ...
def convolution(
    geometry: _Geometry,
    x: _Array,
    filter: _Operand,
    packed_filter: Packed | None,
    out: _Array,
    input_quantization: _Quantization,
    propagate_nan: bool,
    input_scaling: _Scaling,
    filter_scaling: _Scaling,
    epilogue: _Epilogue,
    execution: _Execution,
    /,
) -> None: ...
def convolution_output_size(geometry: _Geometry, /) -> tuple[int, int, int]: ...
def pack_filter(
    geometry: _Geometry,
    filter: _Array,
    quantization: _Quantization,
    refuse_nan: bool,
    scaling: _Scaling,
    /,
) -> Packed: ...
def elementwise(
    x: _Array, out: _Array, scaling: _Scaling, epilogue: _Epilogue, execution: _Execution, /
) -> None: ...
def find_quantization(
    x: _Array, range: int, form: int, scales: _Array, zero_points: _Array, /
) -> None: ...
def version() -> str: ...
def get_isa() -> int: ...
def set_max_isa(isa: int, /) -> None: ...
def is_available(isa: int, /) -> bool: ...
def get_num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
