"""gemm8::linear and gemm8::dequantize, through which autograd and the tracers see a layer."""

from typing import Any

import torch

from ._images import layer_of


def multiply(x: torch.Tensor, image: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return layer_of(image)(x.contiguous(), bias=bias, threads=torch.get_num_threads())


def _check_shape(image: torch.Tensor, in_features: int, out_features: int) -> None:
    # A compiled graph trusts the shapes that it was told.
    shape = layer_of(image).packed.shape
    if shape != (in_features, out_features):
        raise ValueError(
            f"the weights map {shape[0]} features to {shape[1]}, "
            f"not {in_features} to {out_features}"
        )


def _linear(
    x: torch.Tensor, image: torch.Tensor, bias: torch.Tensor | None, out_features: int
) -> torch.Tensor:
    _check_shape(image, x.shape[-1], out_features)
    return multiply(x, image, bias)


def _linear_shape(
    x: torch.Tensor, image: torch.Tensor, bias: torch.Tensor | None, out_features: int
) -> torch.Tensor:
    if image.device != x.device:
        raise RuntimeError(f"the weights are on {image.device}, and the input on {x.device}")
    return x.new_empty((*x.shape[:-1], out_features))


def _dequantize(
    image: torch.Tensor, in_features: int, out_features: int, dtype: torch.dtype
) -> torch.Tensor:
    _check_shape(image, in_features, out_features)
    return torch.from_numpy(layer_of(image).packed.dequantize()).to(dtype)


def _dequantize_shape(
    image: torch.Tensor, in_features: int, out_features: int, dtype: torch.dtype
) -> torch.Tensor:
    return image.new_empty((in_features, out_features), dtype=dtype)


def _save(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    x, image, _, out_features = inputs
    ctx.save_for_backward(image)
    ctx.features = x.shape[-1], out_features


def _backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    """That of the float layer with these weights: rounding x counts as the identity."""
    for_x = for_bias = None
    if ctx.needs_input_grad[0]:
        weights = torch.ops.gemm8.dequantize(*ctx.saved_tensors, *ctx.features, gradient.dtype)
        for_x = gradient @ weights.T
    if ctx.needs_input_grad[2]:
        for_bias = gradient.sum_to_size(ctx.features[1])
    return for_x, None, for_bias, None


class Recorded(torch.autograd.Function):  # type: ignore[misc]
    """gemm8::linear for autograd alone, at half the cost of a call through the dispatcher."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> torch.Tensor:
        output = multiply(*inputs[:3])
        _save(ctx, inputs, output)
        return output

    backward = staticmethod(_backward)


_library = torch.library.Library("gemm8", "DEF")
_library.define("linear(Tensor x, Tensor image, Tensor? bias, SymInt out_features) -> Tensor")
_library.impl("linear", _linear, "CPU")
torch.library.register_fake("gemm8::linear", _linear_shape, lib=_library)
torch.library.register_autograd("gemm8::linear", _backward, setup_context=_save, lib=_library)
_library.define(
    "dequantize(Tensor image, SymInt in_features, SymInt out_features, ScalarType dtype) -> Tensor"
)
_library.impl("dequantize", _dequantize, "CPU")
torch.library.register_fake("gemm8::dequantize", _dequantize_shape, lib=_library)
