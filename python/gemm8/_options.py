"""What matmul, the convolutions and elementwise share: the epilogue, the result and the threads."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np

from ._arrays import (
    F32,
    S8,
    S32,
    Array,
    DType,
    Operand,
    View,
    copy_operand,
    element_type,
    is_disjoint,
    is_tensor,
    operand_view,
    readable,
    view,
    wrap,
)
from ._autograd import report_write
from ._settings import Isa, isa_code, thread_count
from ._zero_points import type_meant_by
from .ops import Op, PostOp

Arrange: TypeAlias = Callable[[View], View]
_Operand: TypeAlias = View | None
_PostOp: TypeAlias = tuple[int, float, float, _Operand, _Operand]


class Options(TypedDict, total=False):
    """Keyword arguments of matmul, the convolutions and elementwise, in the order that they act.

    An operand is a number, or an array or tensor that broadcasts against the result.

    offset: integers that are added to the exact sum.
    accumulate: whether `out`, which must be int32, is added to the exact sum.
    bias: added after the scales.
    post_ops: steps from gemm8.ops.
    c_scale, c_zero_point: the result is saturate(round(x / c_scale) + c_zero_point).
    dtype: of the result. By default: with c_scale or c_zero_point, uint8 if the zero point is
        uint8 or was found for it, and else int8; int32 if no step needs floats; otherwise float32.
    out: where the result goes. It is returned. For a tensor, autograd hears of the write.
    threads: at most this many.
    isa: this one, or NotImplementedError.
    """

    offset: "Operand | None"
    accumulate: bool
    bias: "Operand | None"
    post_ops: Sequence[PostOp]
    c_scale: "Operand | None"
    c_zero_point: "Operand | None"
    dtype: Any
    out: "Array | None"
    threads: int | None
    isa: Isa | None


def keep_float_type(options: Options, values: View, x: Any) -> None:
    """Gives the result the type of a 16-bit float input, unless the options name another."""
    names_type = ("dtype", "out", "c_scale", "c_zero_point")
    if values.itemsize == 2 and all(options.get(key) is None for key in names_type):
        options["dtype"] = x.dtype


class Call:
    """The result of one call, and its operands as the native module takes them."""

    def __init__(self, options: Options, shape: tuple[int, ...], has_floats: bool, like: object):
        if not options.keys() <= Options.__optional_keys__:
            unknown = min(options.keys() - Options.__optional_keys__)
            raise TypeError(f"unexpected keyword argument {unknown!r}")
        self._options = options
        self._post_ops = self._checked_post_ops()
        self._has_out = options.get("out") is not None
        self.execution = (
            isa_code(options.get("isa")),
            thread_count(options.get("threads"), "threads"),
        )
        self._result: Any
        if self._has_out:
            self._result = options["out"]
            self.out = self._checked_out(shape)
        elif options.get("accumulate") or any(step.op == Op.SUM for step in self._post_ops):
            raise ValueError("accumulate and ops.add_out read out, which was not given")
        else:
            self.out = np.empty(shape, self._result_type(has_floats))
            self._result = wrap(self.out, like)

    def finish(self) -> Any:
        """The result, once it is written."""
        if self._has_out and is_tensor(self._result):
            report_write(self._result)
        return self._result

    def apart(self, array: View, may_be_out: bool = False) -> View:
        """The array, or a copy if the call could overwrite it before reading it."""
        out = self.out
        if not self._has_out or not np.may_share_memory(array, out):
            return array
        if may_be_out and _placement(array) == _placement(out):
            return array
        return copy_operand(array)

    def operand(
        self,
        value: "Operand | None",
        name: str,
        arrange: Arrange,
        integral: bool = False,
        may_be_out: bool = False,
    ) -> _Operand:
        """`arrange` turns what fits the caller's result into what fits the library's."""
        if value is None:
            return None
        array = self.apart(operand_view(value, name, integral), may_be_out)
        try:
            arranged = arrange(array)
        except ValueError:
            raise ValueError(
                f"{name} has shape {array.shape}, which does not fit {self.out.shape}"
            ) from None
        if may_be_out and (arranged.ndim < 2 or 1 in arranged.shape[-2:]):
            arranged = self.apart(arranged)  # only a matrix operand may be the result itself
        return readable(arranged, as_operand=True)

    def scaling(
        self, scale: "Operand | None", zero_point: "Operand | None", prefix: str, arrange: Arrange
    ) -> tuple[_Operand, _Operand]:
        return (
            self.operand(scale, prefix + "scale", arrange),
            self.operand(zero_point, prefix + "zero_point", arrange, integral=True),
        )

    def epilogue(
        self, arrange: Arrange
    ) -> tuple[_Operand, bool, _Operand, list[_PostOp], _Operand, _Operand]:
        options = self._options
        post_ops: list[_PostOp] = []
        for i, (op, alpha, beta, first, second) in enumerate(self._post_ops):
            name = f"post_ops[{i}].operand"
            operand = self.operand(first, name, arrange, may_be_out=True)
            operand2 = self.operand(second, name + "2", arrange)
            post_ops.append((int(op), float(alpha), float(beta), operand, operand2))
        return (
            self.operand(options.get("offset"), "offset", arrange, integral=True),
            bool(options.get("accumulate")),
            self.operand(options.get("bias"), "bias", arrange),
            post_ops,
            *self.scaling(options.get("c_scale"), options.get("c_zero_point"), "c_", arrange),
        )

    def _checked_post_ops(self) -> list[PostOp]:
        given = self._options.get("post_ops", ())
        if not isinstance(given, Sequence) or not all(isinstance(op, PostOp) for op in given):
            raise TypeError("post_ops must be a list of steps, such as [gemm8.ops.relu()]")
        return list(given)

    def _checked_out(self, shape: tuple[int, ...]) -> View:
        out = view(self._result, "out")
        dtype = self._options.get("dtype")
        if out.shape != shape:
            raise ValueError(f"out has shape {out.shape}; the result has shape {shape}")
        if dtype is not None and element_type(dtype, "dtype") != out.dtype:
            raise TypeError(f"out holds {self._result.dtype}, but dtype is {dtype}")
        if not out.flags.writeable:
            raise ValueError("out is read-only")
        if not is_disjoint(out):
            raise ValueError(f"out has strides {out.strides}; it may not run backwards or overlap")
        return out

    def _result_type(self, has_floats: bool) -> DType:
        options = self._options
        zero_point = options.get("c_zero_point")
        if options.get("dtype") is not None:
            return element_type(options["dtype"], "dtype")
        if zero_point is not None:
            return type_meant_by(zero_point, "c_zero_point")
        if options.get("c_scale") is not None:
            return S8
        return F32 if has_floats or self._post_ops or options.get("bias") is not None else S32


def _placement(array: View) -> tuple[object, ...]:
    return array.ctypes.data, array.shape, array.strides, array.itemsize
