"""Finds a model's linear layers, and makes their replacements."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import torch

from ._images import image_of
from ._linear import Linear
from ._precision import Precision

SKIPPED = "skipped"
READ_BY_PARENT = "MultiheadAttention reads its weight, and never calls it"


@dataclass(eq=False)
class Weight:
    """One float weight, with each layer that multiplies by it, by name."""

    values: torch.Tensor  # in_features x out_features
    precision: Precision
    layers: dict[str, torch.nn.Module] = field(default_factory=dict)

    def replacements(
        self, input_scale: torch.Tensor | None = None
    ) -> dict[torch.nn.Module, Linear]:
        """They share one packed tensor."""
        packed = self._packed(input_scale)
        dtype = self.values.dtype
        return {
            layer: Linear(
                self.values.shape[0],
                self.values.shape[1],
                packed,
                layer.bias,
                input_scale=None if input_scale is None else input_scale.to(dtype, copy=True),
                dtype=dtype,
                is_conv1d=_is_conv1d(layer),
            ).train(layer.training)
            for layer in self.layers.values()
        }

    def _packed(self, input_scale: torch.Tensor | None) -> torch.Tensor:
        if self.values.is_meta:
            return torch.empty(0, dtype=torch.uint8, device="meta")
        values = self.values if input_scale is None else self.values.float() / input_scale[:, None]
        try:
            return image_of(self.precision.pack(values))
        except ValueError as error:
            raise ValueError(f"layer {next(iter(self.layers))!r}: {error}") from None


def find_weights(
    model: torch.nn.Module, precision: Precision, skip: Iterable[str]
) -> tuple[list[Weight], dict[str, str]]:
    """The weights to quantize, and the reason for each layer that stays as it is."""
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model is a {type(model).__name__}; it must be a torch.nn.Module")
    modules = dict(model.named_modules(remove_duplicate=False))
    skipped = _skipped(modules, skip)
    weights: dict[object, Weight] = {}
    reasons = {}
    for name, layer in modules.items():
        if not isinstance(layer, torch.nn.Linear) and not _is_conv1d(layer):
            continue
        parent = modules[name.rpartition(".")[0]]
        if reason := SKIPPED if layer in skipped else _obstacle(layer, parent):
            reasons[name] = reason
            continue
        values = layer.weight.detach() if _is_conv1d(layer) else layer.weight.detach().T
        # Tied layers may hold two parameters over the same memory.
        place = id(layer.weight) if values.is_meta else values.data_ptr()
        key = place, values.shape, values.stride(), values.dtype
        weights.setdefault(key, Weight(values, precision)).layers[name] = layer
    return list(weights.values()), reasons


def _is_conv1d(layer: torch.nn.Module) -> bool:
    """GPT-2's linear layer, whose weight is transposed. Its package need not be installed."""
    weight = getattr(layer, "weight", None) if type(layer).__name__ == "Conv1D" else None
    return weight is not None and weight.ndim == 2 and getattr(layer, "nf", None) == weight.shape[1]


def _skipped(modules: dict[str, torch.nn.Module], skip: Iterable[str]) -> set[torch.nn.Module]:
    result: set[torch.nn.Module] = set()
    for pattern in [skip] if isinstance(skip, str) else skip:
        if not isinstance(pattern, str):
            raise TypeError(f"skip holds a {type(pattern).__name__}; it must hold names of modules")
        names = [name for name in modules if name == pattern or fnmatchcase(name, pattern)]
        if not names:
            is_inner = any(name.endswith("." + pattern) for name in modules)
            hint = f"; try '*.{pattern}'" if is_inner else ""
            raise ValueError(f"skip holds {pattern!r}, which names no module of the model{hint}")
        result.update(*(modules[name].modules() for name in names))
    return result


def _obstacle(layer: torch.nn.Module, parent: torch.nn.Module) -> str | None:
    if isinstance(parent, torch.nn.MultiheadAttention):
        return READ_BY_PARENT
    if "forward" in vars(layer) or not (
        _is_conv1d(layer) or type(layer).forward is torch.nn.Linear.forward
    ):
        return "it has a forward() of its own"
    if layer._forward_hooks or layer._forward_pre_hooks:
        return "it has hooks"
    if torch.nn.utils.parametrize.is_parametrized(layer):
        return "it is parametrized"
    for tensor in [layer.weight] if layer.bias is None else [layer.weight, layer.bias]:
        if type(tensor) is not torch.nn.Parameter:
            return f"it holds a {type(tensor).__name__}, not a plain parameter"
        if tensor.dtype not in (torch.float32, torch.float16, torch.bfloat16):
            return f"it holds {tensor.dtype}"
        if not (tensor.is_cpu or tensor.is_meta):
            return f"it is on {tensor.device}"
    return None
