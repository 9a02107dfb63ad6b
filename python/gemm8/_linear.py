"""A fully connected layer, floats in and floats out."""

from typing import Unpack

import numpy as np

from . import _core
from ._arrays import (
    BF16,
    F16,
    F32,
    Array,
    ArrayT,
    Operand,
    View,
    is_plain_tensor,
    operand_view,
    view,
    wrap,
)
from ._matmul import matmul
from ._options import Options, keep_float_type
from ._packed import Packed, pack
from ._quantization import Fields, Quantization, quantization_fields
from ._settings import thread_count
from .ops import Op, PostOp

_PER_ROW = Quantization("asymmetric", "row")
_PER_ROW_FIELDS = quantization_fields(_PER_ROW, "input_quantization")
_FLOATS = frozenset((F32, F16, BF16))
_DENSE_OPTIONS = {"bias", "post_ops", "threads"}


def _need_no_arrays(post_ops: object) -> bool:
    return isinstance(post_ops, list | tuple) and all(
        type(step) is PostOp and step.operand is step.operand2 is None and step.op != Op.SUM
        for step in post_ops
    )


class Linear:
    """y = x @ weight.T + bias, with quantized weights and x quantized at each call.

    weight: floats of shape (out_features, in_features), as torch.nn.Linear keeps them, which get
        a scale per output. Or Packed weights of shape (in_features, out_features).
    input_quantization: by default each row of x has its own scale and zero point, so its result
        does not depend on the other rows. With grouped weights it has a scale for each span.
    propagate_nan: whether a row of x that holds NaN or an infinity gives NaN, and such a weight is
        a ValueError. By default NaN counts as 0 and an infinity saturates.
    """

    propagate_nan = False  # for pickles that lack it

    def __init__(
        self,
        weight: "Array | Packed",
        bias: "Operand | None" = None,
        *,
        input_quantization: Quantization | None = None,
        propagate_nan: bool = False,
    ) -> None:
        if isinstance(weight, Packed) and weight.shape[:-2] == (1,):
            weight = Packed(weight._handle)
        if len(getattr(weight, "shape", ())) != 2:
            raise ValueError("weight must be an array, a tensor or Packed, with two dimensions")
        if isinstance(weight, Packed):
            if bias is not None:
                raise ValueError("bias is given, but packed weights bring their own")
            self.packed = weight
        elif view(weight, "weight").dtype in _FLOATS:
            self.packed = pack(weight.T, bias=bias, refuse_nan=propagate_nan)
        else:
            raise TypeError(f"weight holds {weight.dtype}; give floats, or pack() it with scales")
        if input_quantization is None and self.packed.group_size is None:
            input_quantization = _PER_ROW
        self.input_quantization = input_quantization
        self.propagate_nan = propagate_nan

    @property
    def in_features(self) -> int:
        return self.packed.shape[0]

    @property
    def out_features(self) -> int:
        return self.packed.shape[1]

    def __call__(self, x: ArrayT, **options: Unpack[Options]) -> ArrayT:
        """x has shape (..., in_features). The result has its type unless the options name another.

        An activation or a residual is fused with post_ops=[ops.gelu_erf(), ops.add(residual)].
        """
        fields, bias = self._dense_fields(x, options), options.get("bias")
        if fields is not None and is_plain_tensor(x) and (bias is None or is_plain_tensor(bias)):
            tensor: ArrayT | None = _core.dense_tensor(
                x,
                self.packed._handle,
                fields,
                bool(self.propagate_nan),
                bias,
                options.get("post_ops", ()),
                thread_count(options.get("threads"), "threads"),
            )
            if tensor is not None:
                return tensor
        values = view(x, "x")
        if values.dtype not in _FLOATS:
            raise TypeError(f"x holds {x.dtype}; it must hold floats")
        if values.shape[-1:] != self.packed.shape[:-1]:
            raise ValueError(f"x has shape {values.shape}; it must end in {self.in_features}")
        if fields is not None and values.flags.c_contiguous:
            out = self._apply_to_dense_rows(values, fields, options)
            if out is not None:
                wrapped: ArrayT = wrap(out, x)
                return wrapped
        keep_float_type(options, values, x)
        return matmul(
            x,
            self.packed,
            a_quantization=self.input_quantization,
            propagate_nan=self.propagate_nan,
            **options,
        )

    def _dense_fields(self, x: object, options: Options) -> Fields | None:
        """The quantization, if the call may skip matmul, which takes longer than a small layer."""
        if options and not (
            _DENSE_OPTIONS.issuperset(options)
            and ("post_ops" not in options or _need_no_arrays(options["post_ops"]))
        ):
            return None
        if self.input_quantization is _PER_ROW:
            return _PER_ROW_FIELDS
        fields = quantization_fields(self.input_quantization, "input_quantization")
        if self.input_quantization and fields != _PER_ROW_FIELDS and getattr(x, "ndim", 0) > 2:
            return None  # with one scale for each matrix, a batch is not one tall matrix
        return fields

    def _apply_to_dense_rows(self, values: View, fields: Fields, options: Options) -> View | None:
        columns = self.packed.shape[1]
        bias = options.get("bias")
        if bias is not None:
            bias = operand_view(bias, "bias")
            if bias.shape != (columns,) or not bias.flags.c_contiguous:
                return None
        out = np.empty((*values.shape[:-1], columns), values.dtype)
        _core.dense_rows(
            values,
            self.packed._handle,
            out,
            fields,
            bool(self.propagate_nan),
            bias,
            options.get("post_ops", ()),
            thread_count(options.get("threads"), "threads"),
        )
        return out

    def __repr__(self) -> str:
        return f"<gemm8.Linear {self.in_features} -> {self.out_features}>"


Linear.__module__ = "gemm8"
