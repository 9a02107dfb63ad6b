"""Whether a zero point is meant for uint8 or for int8.

find_quantization gives int32 zero points, so that `q - zero_point` cannot wrap round. Their type
therefore does not tell, and those that it finds for uint8 carry a mark. A view keeps the mark. The
result of arithmetic, such as the `zero_point - 128` that suits int8, does not.
"""

import sys
import traceback
import warnings
from typing import Any

import numpy as np

from ._arrays import S8, S32, U8, DType, View, is_tensor, operand_view, wrap


class Uint8ZeroPoints(np.ndarray[Any, np.dtype[np.int32]]):
    """An ordinary int32 array, whose values find_quantization found for uint8."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def marked_for_uint8(zero_points: View, like: object) -> Any:
    """As wrap()."""
    if not is_tensor(like):
        return zero_points.view(Uint8ZeroPoints)
    tensor = wrap(zero_points, like)
    # Arithmetic in place keeps a tensor's attributes, so the mark names the values that it is for.
    tensor._found_for_uint8 = zero_points.tobytes()
    return tensor


def _is_marked(value: Any) -> bool:
    if not is_tensor(value):
        return isinstance(value, Uint8ZeroPoints) and value.dtype == S32
    whole = value if value._base is None else value._base
    found = getattr(whole, "_found_for_uint8", None)
    return found is not None and bool(found == whole.numpy().tobytes())


def _callers_level() -> int:
    """The `stacklevel` of the first frame outside this package."""
    packages = (
        frame.f_globals.get("__package__") for frame, _ in traceback.walk_stack(sys._getframe())
    )
    return next((level for level, package in enumerate(packages) if package != __package__), 1)


def type_meant_by(zero_point: Any, name: str) -> DType:
    """The type to quantize to, where the caller names none."""
    values = operand_view(zero_point, name, integral=True)
    if values.dtype == U8 or _is_marked(zero_point):
        return U8
    if values.size > 0 and (most := int(values.max())) > 127:
        warnings.warn(
            f"{name} holds {most}, which is beyond the default type, int8; name the type, or give "
            "the zero point as uint8",
            RuntimeWarning,
            stacklevel=_callers_level(),
        )
    return S8
