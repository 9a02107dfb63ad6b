"""The epilogue without a product."""

from functools import partial
from typing import Unpack

import numpy as np

from . import _core
from ._arrays import (
    INTEGERS,
    ArrayT,
    Operand,
    View,
    fold,
    fold_operand,
    folds,
    part,
    readable,
    view,
)
from ._options import Call, Options


def _operand_at(index: tuple[int, ...], shape: tuple[int, ...], operand: View) -> View:
    if index:
        operand = part(np.broadcast_to(operand, shape), index)
    return fold_operand(operand, shape[len(index) :])


def elementwise(
    x: ArrayT,
    *,
    scale: "Operand | None" = None,
    zero_point: "Operand | None" = None,
    **options: Unpack[Options],
) -> ArrayT:
    """(x - zero_point) * scale, then the epilogue: to quantize, dequantize, convert or activate.

    x may have any shape, and `out` may be x. Scales and zero points may vary along the last
    dimension or along the others, but not along both.

    options: see gemm8.Options.
    """
    values = view(x, "x")
    call = Call(options, values.shape, values.dtype not in INTEGERS or scale is not None, like=x)
    values = call.apart(values, may_be_out=True)

    # Leading dimensions that cannot join the rows without a copy are walked here.
    walked = 0
    while not all(folds(part(array, (0,) * walked)) for array in (values, call.out)):
        walked += 1
    passes = []
    for index in np.ndindex(values.shape[:walked]):
        arrange = partial(_operand_at, index, values.shape)
        source, result = fold(part(values, index)), fold(part(call.out, index))
        scaling = call.scaling(scale, zero_point, "", arrange)
        passes.append((readable(source), result, scaling, call.epilogue(arrange)))
    # Only now that every operand is safe from them are the results written.
    for arguments in passes:
        _core.elementwise(*arguments, call.execution)
    wrapped: ArrayT = call.finish()
    return wrapped
