"""Post-ops: steps on the float result x, which a call applies in the order given.

An operand is a number, or an array or tensor that broadcasts against the result.
"""

import enum
from typing import NamedTuple

from ._arrays import Operand


class Op(enum.IntEnum):
    """The values of gemm8_op."""

    RELU = 1
    LEAKY_RELU = 2
    PRELU = 3
    CLIP = 4
    GELU_TANH = 5
    GELU_ERF = 6
    TANH = 7
    SIGMOID = 8
    SWISH = 9
    HARDSIGMOID = 10
    HARDSWISH = 11
    ELU = 12
    EXP = 13
    ABS = 14
    SQUARE = 15
    SQRT = 16
    ROUND = 17
    LINEAR = 18
    SCALE_SHIFT = 19
    ADD = 20
    SUB = 21
    MUL = 22
    DIV = 23
    MIN = 24
    MAX = 25
    SUM = 26
    SOFTPLUS = 27
    MISH = 28


class PostOp(NamedTuple):
    """One step, as gemm8_post_op. The functions below make them."""

    op: Op
    alpha: float = 0.0
    beta: float = 0.0
    operand: "Operand | None" = None
    operand2: "Operand | None" = None


def relu() -> PostOp:
    """max(x, 0)"""
    return PostOp(Op.RELU)


def leaky_relu(slope: float) -> PostOp:
    """x if x > 0, else slope * x"""
    return PostOp(Op.LEAKY_RELU, slope)


def prelu(slope: Operand) -> PostOp:
    """x if x > 0, else slope * x"""
    return PostOp(Op.PRELU, operand=slope)


def clip(low: float, high: float) -> PostOp:
    """min(max(x, low), high); NaN passes"""
    return PostOp(Op.CLIP, low, high)


def gelu_tanh() -> PostOp:
    """GELU in its approximation by tanh"""
    return PostOp(Op.GELU_TANH)


def gelu_erf() -> PostOp:
    """x * (1 + erf(x / sqrt(2))) / 2"""
    return PostOp(Op.GELU_ERF)


def tanh() -> PostOp:
    """tanh(x)"""
    return PostOp(Op.TANH)


def sigmoid() -> PostOp:
    """1 / (1 + exp(-x))"""
    return PostOp(Op.SIGMOID)


def swish(alpha: float = 1.0) -> PostOp:
    """x * sigmoid(alpha * x)"""
    return PostOp(Op.SWISH, alpha)


def hardsigmoid(alpha: float = 1 / 6, beta: float = 0.5) -> PostOp:
    """alpha * x + beta, clipped to [0, 1]"""
    return PostOp(Op.HARDSIGMOID, alpha, beta)


def hardswish(alpha: float = 1 / 6, beta: float = 0.5) -> PostOp:
    """x * hardsigmoid(x)"""
    return PostOp(Op.HARDSWISH, alpha, beta)


def elu(alpha: float = 1.0) -> PostOp:
    """x if x > 0, else alpha * (exp(x) - 1)"""
    return PostOp(Op.ELU, alpha)


def exp() -> PostOp:
    """exp(x)"""
    return PostOp(Op.EXP)


def softplus(alpha: float = 1.0) -> PostOp:
    """log(1 + exp(alpha * x)) / alpha; an alpha of 0 stands for 1"""
    return PostOp(Op.SOFTPLUS, alpha)


def mish() -> PostOp:
    """x * tanh(softplus(x))"""
    return PostOp(Op.MISH)


def absolute() -> PostOp:
    """|x|"""
    return PostOp(Op.ABS)


def square() -> PostOp:
    """x * x"""
    return PostOp(Op.SQUARE)


def sqrt() -> PostOp:
    """sqrt(x)"""
    return PostOp(Op.SQRT)


def rint() -> PostOp:
    """The nearest integer, with ties to even"""
    return PostOp(Op.ROUND)


def linear(alpha: float, beta: float) -> PostOp:
    """alpha * x + beta, rounded once"""
    return PostOp(Op.LINEAR, alpha, beta)


def scale_shift(scale: Operand, shift: Operand) -> PostOp:
    """x * scale + shift, rounded once"""
    return PostOp(Op.SCALE_SHIFT, operand=scale, operand2=shift)


def add(operand: Operand, scale: "Operand | None" = None) -> PostOp:
    """x + operand * scale"""
    return PostOp(Op.ADD, operand=operand, operand2=scale)


def subtract(operand: Operand, scale: "Operand | None" = None) -> PostOp:
    """x - operand * scale"""
    return PostOp(Op.SUB, operand=operand, operand2=scale)


def multiply(operand: Operand, scale: "Operand | None" = None) -> PostOp:
    """x * (operand * scale)"""
    return PostOp(Op.MUL, operand=operand, operand2=scale)


def divide(operand: Operand, scale: "Operand | None" = None) -> PostOp:
    """x / (operand * scale)"""
    return PostOp(Op.DIV, operand=operand, operand2=scale)


def minimum(operand: Operand, scale: "Operand | None" = None) -> PostOp:
    """min(x, operand * scale)"""
    return PostOp(Op.MIN, operand=operand, operand2=scale)


def maximum(operand: Operand, scale: "Operand | None" = None) -> PostOp:
    """max(x, operand * scale)"""
    return PostOp(Op.MAX, operand=operand, operand2=scale)


def add_out(scale: float = 1.0, zero_point: float = 0.0) -> PostOp:
    """x + (what `out` held before the call - zero_point) * scale"""
    return PostOp(Op.SUM, scale, zero_point)
