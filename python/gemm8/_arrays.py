"""Presents the caller's arrays and tensors as NumPy views that the library can read."""

import functools
import math
import sys
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import torch

View: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = "View | torch.Tensor"
Operand: TypeAlias = "ArrayLike | torch.Tensor"
ArrayT = TypeVar("ArrayT", bound=Array)

U8: DType = np.dtype(np.uint8)
S8: DType = np.dtype(np.int8)
S32: DType = np.dtype(np.int32)
F32: DType = np.dtype(np.float32)
F16: DType = np.dtype(np.float16)
BF16: DType = np.dtype(np.uint16)  # NumPy has no bfloat16, so views hold its bits
INTEGERS = (U8, S8, S32)
_NAMES = {U8: "uint8", S8: "int8", S32: "int32", F32: "float32", F16: "float16", BF16: "bfloat16"}
_BY_NAME = {name: dtype for dtype, name in _NAMES.items()}
_NATIVE = frozenset(_NAMES) - {BF16}


def is_tensor(value: object) -> bool:
    # Whoever holds a tensor has imported PyTorch; nobody else should pay for it.
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


@functools.lru_cache
def _is_plain_tensor_type(kind: type) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and kind in (torch.Tensor, torch.nn.Parameter)


def is_plain_tensor(value: Any) -> bool:
    """Whether its memory holds its values, as that of a subclass or a lazy negation need not."""
    return _is_plain_tensor_type(value.__class__) and not value.is_neg()


def element_type(dtype: Any, name: str) -> DType:
    """The type of our views for a dtype of NumPy or PyTorch, or for the name of one."""
    text = str(dtype).removeprefix("torch.")
    if text not in _BY_NAME:
        try:
            text = str(np.dtype(dtype))
        except TypeError:
            text = str(dtype)
    if text not in _BY_NAME:
        raise TypeError(f"{name} is {text}; it must be one of: {', '.join(_BY_NAME)}")
    return _BY_NAME[text]


def _tensor_view(tensor: Any, name: str) -> View:
    torch = sys.modules["torch"]
    try:
        if tensor.dtype == torch.bfloat16:
            return np.asarray(tensor.detach().view(torch.int16).numpy()).view(BF16)
        array: View = (tensor.detach() if tensor.requires_grad else tensor).numpy()
        return array
    except (TypeError, RuntimeError) as error:
        if tensor.is_quantized:
            raise TypeError(
                f"{name} is a {tensor.dtype} tensor; pass {name}.int_repr(), and its scale and "
                "zero point as keywords"
            ) from None
        if tensor.is_cpu and tensor.layout == torch.strided and not tensor.is_nested:
            element_type(tensor.dtype, f"{name}.dtype")  # such as float8, which NumPy lacks too
        raise TypeError(f"{name} must be a dense tensor on the CPU: {error}") from None


def view(value: Any, name: str) -> View:
    """The same memory, of one of the six element types."""
    if type(value) is np.ndarray and value.dtype in _NATIVE:
        return value
    if is_tensor(value):
        array = _tensor_view(value, name)
        if array.dtype in _NATIVE:
            return array
    elif isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
    else:
        raise TypeError(f"{name} is a {type(value).__name__}; it must be an array or a tensor")
    return array.view(element_type(value.dtype, f"{name}.dtype"))


def operand_view(value: Any, name: str, integral: bool = False) -> View:
    """As view(), but numbers, lists and 64-bit types are converted."""
    if type(value) is np.ndarray and value.dtype in _NATIVE:
        array = value
    elif str(getattr(value, "dtype", "")).removeprefix("torch.") in _BY_NAME:
        array = view(value, name)
    else:
        array = _tensor_view(value, name) if is_tensor(value) else np.asarray(value)
        if array.dtype.kind not in "iuf":
            raise TypeError(f"{name} holds {array.dtype}; it must hold real numbers")
        if not integral or (array.dtype.kind == "f" and array.size > 0):
            array = array.astype(F32)
        elif array.size > 0 and not -(2**31) <= int(array.min()) <= int(array.max()) < 2**31:
            raise ValueError(f"{name} holds values that do not fit in int32")
        else:
            array = array.astype(S32)
    if integral and array.dtype not in INTEGERS:
        raise TypeError(f"{name} holds floats; it must hold integers")
    return array


def wrap(array: View, like: object) -> Any:
    """A view of ours as a tensor or an array, whichever `like` is."""
    if not is_tensor(like):
        return array.view(_numpy_bfloat16()) if array.dtype == BF16 else array
    torch = sys.modules["torch"]
    if array.dtype == BF16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _numpy_bfloat16() -> Any:
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("dtype is bfloat16, for which NumPy needs the ml_dtypes package") from None
    return ml_dtypes.bfloat16


def _steps(array: View) -> list[tuple[int, int]]:
    """The stride and extent of each dimension that is longer than 1."""
    return [step for step in zip(array.strides, array.shape, strict=True) if step[1] > 1]


def _are_disjoint(steps: list[tuple[int, int]], itemsize: int) -> bool:
    """Whether the steps go forward, by whole elements, and each one beyond all the smaller."""
    reach = 0
    for stride, extent in sorted(steps):
        if stride <= reach or stride % itemsize:
            return False
        reach += stride * (extent - 1)
    return True


def is_disjoint(array: View) -> bool:
    return array.flags.c_contiguous or _are_disjoint(_steps(array), array.itemsize)


def readable(array: View, as_operand: bool = False) -> View:
    """The array if the library can follow its strides, else a copy.

    Batch dimensions may be broadcast, and so may every dimension of an operand.
    """
    if array.flags.c_contiguous:
        return array
    size = array.itemsize
    inner = _steps(array[(0,) * max(0, array.ndim - 2)])
    if as_operand:
        inner = [step for step in inner if step[0] != 0]
    is_spaced_vector = as_operand and len(inner) == 1 and inner[0][0] != size
    goes_forward = all(stride >= 0 and stride % size == 0 for stride, _ in _steps(array))
    if goes_forward and _are_disjoint(inner, size) and not is_spaced_vector:
        return array
    return copy_operand(array) if as_operand else array.copy()


def copy_operand(array: View) -> View:
    """A copy that is broadcast as the array is: a value per row does not become a matrix."""
    distinct = array[(*(slice(None if stride else 1) for stride in array.strides), ...)]
    return np.broadcast_to(distinct.copy(), array.shape)


def part(array: View, index: tuple[int, ...]) -> View:
    """array[index] as a view, even where it has no dimensions left."""
    key: Any = (*index, ...)
    return np.asarray(array[key])


def folds(array: View) -> bool:
    """Whether fold() gives a view."""
    steps = _steps(array[..., 0]) if array.ndim > 2 and not array.flags.c_contiguous else []
    return all(steps[i][0] == stride * extent for i, (stride, extent) in enumerate(steps[1:]))


def fold(array: View) -> View:
    """A matrix with all dimensions but the last as its rows."""
    if array.ndim == 2:
        return array
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1] if array.ndim else 1)


def fold_operand(operand: View, shape: tuple[int, ...]) -> View:
    """An operand that fits a result of `shape`, made to fit the folded result."""
    if operand.ndim <= 1:
        return operand
    stretched = np.broadcast_to(operand, shape)
    varies = [stride != 0 for stride in stretched.strides]
    if not any(varies[:-1]):
        stretched = stretched[(slice(1),) * (len(shape) - 1)]
    return fold(stretched[..., :1] if not varies[-1] else stretched)
