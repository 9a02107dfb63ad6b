"""The module that takes the place of a linear layer."""

from typing import Any

import torch

# By name, since a small call would notice each lookup in the module `torch`.
from torch import Tensor, is_grad_enabled
from torch._C import _are_functorch_transforms_active
from torch.compiler import is_compiling
from torch.jit import is_tracing
from torch.overrides import has_torch_function_unary

from ._images import aligned, layer_of
from ._lazy_weight import LazyWeight
from ._operators import Recorded, multiply


class Linear(torch.nn.Module):  # type: ignore[misc]
    """y = (x * input_scale) @ weights + bias, with x quantized row by row. quantize() makes these.

    packed: the bytes of a gemm8.Packed, and the only copy of the weights.
    bias: the float layer's own parameter, or None.
    input_scale: from smoothing, or None.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        packed: torch.Tensor,
        bias: torch.nn.Parameter | None = None,
        *,
        input_scale: torch.Tensor | None = None,
        dtype: torch.dtype = torch.float32,
        is_conv1d: bool = False,
    ) -> None:
        super().__init__()
        self.in_features = in_features
        self.out_features = out_features
        self.is_conv1d = is_conv1d
        self.register_buffer("packed", packed)
        self.register_parameter("bias", bias)
        self.register_buffer("input_scale", input_scale)
        # Follows model.to(dtype), so that `weight` can.
        self.register_buffer("_float", torch.empty(0, dtype=dtype, device="cpu"), persistent=False)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        # Module's lookup of these names would take longer than a small product.
        packed, scale = self._buffers["packed"], self._buffers["input_scale"]
        bias = self._parameters["bias"]
        x = input if scale is None else input * scale.to(input.dtype)
        # Tracers and subclasses must see the operator. The dispatcher is too slow for the rest.
        if (
            is_compiling()
            or type(x) is not Tensor
            or has_torch_function_unary(x)
            or is_tracing()
            or _are_functorch_transforms_active()
        ):
            return torch.ops.gemm8.linear(x, packed, bias, self.out_features)
        if is_grad_enabled() and (x.requires_grad or (bias is not None and bias.requires_grad)):
            return Recorded.apply(x, packed, bias, self.out_features)
        return multiply(x, packed, bias)

    @property
    def weight(self) -> torch.Tensor:
        """Read-only floats in the replaced layer's shape, computed anew at each use."""
        if is_compiling():
            return self._dequantized()
        shape = self.out_features, self.in_features
        return LazyWeight(
            shape[::-1] if self.is_conv1d else shape, self._float.dtype, self._dequantized
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "weight":
            raise AttributeError(
                "a quantized layer's weight is read-only; set or tie it beforehand"
            )
        super().__setattr__(name, value)

    def extra_repr(self) -> str:
        return (
            f"in_features={self.in_features}, out_features={self.out_features}, "
            f"bias={self.bias is not None}, smoothed={self.input_scale is not None}"
        )

    def _get_name(self) -> str:
        return "gemm8.torch.Linear"

    def _dequantized(self) -> torch.Tensor:
        weights = torch.ops.gemm8.dequantize(
            self.packed, self.in_features, self.out_features, self._float.dtype
        )
        if self.input_scale is not None:
            weights = weights * self.input_scale[:, None]
        return (weights if self.is_conv1d else weights.T).contiguous()

    def _load_from_state_dict(
        self,
        state: dict[str, Any],
        prefix: str,
        metadata: dict[str, Any],
        strict: bool,
        missing: list[str],
        unexpected: list[str],
        errors: list[str],
    ) -> None:
        """The saved layer decides the width of the weights, and whether there is smoothing."""
        key = prefix + "packed"
        if key in state:
            try:
                image = state[key] = self._checked(state[key])
            except (TypeError, ValueError) as error:
                errors.append(f"{key}: {error}")
                return
            if self.packed.shape != image.shape:
                # Tied layers hold this same tensor.
                self.packed.data = torch.empty_like(image, device=self.packed.device)
            is_smoothed = prefix + "input_scale" in state
            self.input_scale = self._float.new_ones(self.in_features) if is_smoothed else None
        super()._load_from_state_dict(state, prefix, metadata, strict, missing, unexpected, errors)

    def _checked(self, image: object) -> torch.Tensor:
        if not isinstance(image, torch.Tensor):
            raise TypeError(f"it is a {type(image).__name__}; it must be a tensor")
        image = aligned(image)
        shape = layer_of(image).packed.shape
        if shape != (self.in_features, self.out_features):
            raise ValueError(
                f"the saved layer maps {shape[0]} features to {shape[1]}, "
                f"and the model's {self.in_features} to {self.out_features}"
            )
        return image


# Pickles name the public class.
Linear.__module__ = "gemm8.torch"
