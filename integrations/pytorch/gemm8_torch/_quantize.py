"""Puts a model's linear layers on gemm8."""

import warnings
from collections.abc import Iterable
from typing import Any

import torch

from ._layers import READ_BY_PARENT, SKIPPED, Weight, find_weights
from ._linear import Linear
from ._precision import Precision
from ._report import LayerReport, Report, measure_errors
from ._samples import listed
from ._smoothing import find_input_scales

Replacements = dict[torch.nn.Module, Linear]
# Smoothing adds a pass over the input, so it must take a tenth off the error.
_WORTHWHILE = 0.9


def quantize(
    model: torch.nn.Module,
    bits: int = 8,
    group_size: int | None = None,
    skip: Iterable[str] = (),
    *,
    samples: Iterable[Any] | None = None,
    smoothing: float = 0.5,
) -> torch.nn.Module:
    """Replaces each nn.Linear and Conv1D by a gemm8.torch.Linear, in place, and returns the model.

    bits: 8, 4 or 2, for each weight.
    group_size: the input features that share a scale, a multiple of 16. By default all of them do
        at 8 bits, and 32 below that.
    skip: modules to leave in floats, with all that they hold. Names are those of named_modules(),
        and may have wildcards: ["lm_head", "*.down_proj"].
    samples: inputs of the model: tensors, tuples of arguments or dicts of keywords. With them,
        each layer is smoothed if that lowers its error.
    smoothing: how much of the inputs' range moves into the weights, from 0 (off) to 1.

    After an error the model is as it was. A model that is itself one linear layer cannot change in
    place, so its replacement is returned.
    """
    _check_smoothing(smoothing)
    weights, reasons = find_weights(model, Precision(bits, group_size), skip)
    replacements = _plain(weights)
    if samples is not None and smoothing > 0:
        _smooth(model, listed(samples), weights, smoothing, replacements)
    for name, reason in reasons.items():
        if reason not in (SKIPPED, READ_BY_PARENT):
            warnings.warn(f"layer {name!r} stays as it is: {reason}", stacklevel=2)
    if model in replacements:
        return replacements[model]
    for weight in weights:
        for name, layer in weight.layers.items():
            model.set_submodule(name, replacements[layer])
    _leave_fused_encoders(model)
    return model


def report(
    model: torch.nn.Module,
    samples: Iterable[Any],
    bits: int = 8,
    group_size: int | None = None,
    skip: Iterable[str] = (),
    *,
    smoothing: float = 0.5,
) -> Report:
    """Each layer's error after quantize() with these arguments. The float model does not change."""
    _check_smoothing(smoothing)
    weights, reasons = find_weights(model, Precision(bits, group_size), skip)
    if not weights and not reasons:
        raise ValueError("the model has no float linear layer; call report() before quantize()")
    plain, smoothed = _smooth(model, listed(samples), weights, smoothing, _plain(weights))
    result = Report()
    for weight in weights:
        for name, layer in weight.layers.items():
            if layer in plain:
                error = smoothed.get(layer, plain[layer])
                result[name] = LayerReport(error, plain[layer], layer in smoothed)
            else:
                result[name] = LayerReport(note="no sample reaches it")
    result.update({name: LayerReport(note=reason) for name, reason in reasons.items()})
    return result


def _check_smoothing(smoothing: float) -> None:
    if not 0 <= smoothing <= 1:
        raise ValueError(f"smoothing is {smoothing!r}; it must be from 0 to 1")


def _plain(weights: list[Weight]) -> Replacements:
    return {old: new for weight in weights for old, new in weight.replacements().items()}


def _smooth(
    model: torch.nn.Module,
    samples: list[Any],
    weights: list[Weight],
    strength: float,
    replacements: Replacements,
) -> tuple[dict[torch.nn.Module, float], dict[torch.nn.Module, float]]:
    """Updates `replacements`. Returns the errors before, and those of the layers that changed."""
    before = measure_errors(model, samples, weights, replacements)
    scales = find_input_scales(model, samples, weights, strength) if strength > 0 else {}
    trial = {old: new for w, scale in scales.items() for old, new in w.replacements(scale).items()}
    after = measure_errors(model, samples, list(scales), trial) if trial else {}
    changed = {}
    for weight in scales:
        # Tied layers share their packed weights, so they change together.
        layers = weight.layers.values()
        reached = [layer for layer in layers if layer in before and layer in after]
        if sum(map(after.__getitem__, reached)) < _WORTHWHILE * sum(
            map(before.__getitem__, reached)
        ):
            replacements.update({layer: trial[layer] for layer in layers})
            changed.update({layer: after[layer] for layer in reached})
    return before, changed


def _leave_fused_encoders(model: torch.nn.Module) -> None:
    """PyTorch's fused encoder multiplies by its layers' `weight` itself, in floats."""
    for module in model.modules():
        if isinstance(module, torch.nn.TransformerEncoderLayer) and _holds_gemm8(module):
            module.activation_relu_or_gelu = 0
        elif isinstance(module, torch.nn.TransformerEncoder) and _holds_gemm8(module):
            module.use_nested_tensor = False


def _holds_gemm8(module: torch.nn.Module) -> bool:
    return any(isinstance(inner, Linear) for inner in module.modules())
