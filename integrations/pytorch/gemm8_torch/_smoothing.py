"""Moves the range of outlying input features into the weights, as SmoothQuant does."""

from typing import Any

import torch

from ._layers import Weight
from ._samples import observe

# The least factor is a normal number in float16.
_MOST_HALVINGS = 14


def find_input_scales(
    model: torch.nn.Module, samples: list[Any], weights: list[Weight], strength: float
) -> dict[Weight, torch.Tensor]:
    """For each weight that the samples reach: a factor for each input feature."""
    peaks: dict[Weight, torch.Tensor] = {}

    def record(weight: Weight, layer: torch.nn.Module, x: torch.Tensor, y: torch.Tensor) -> None:
        peak = x.reshape(-1, x.shape[-1]).abs().amax(0).float()
        peaks[weight] = torch.maximum(peak, peaks.get(weight, peak))

    observe(model, samples, weights, record)
    return {weight: _input_scale(peak, weight.values, strength) for weight, peak in peaks.items()}


def _input_scale(peaks: torch.Tensor, values: torch.Tensor, strength: float) -> torch.Tensor:
    # Powers of two scale x without rounding. None exceeds 1, so x cannot overflow, and a feature
    # that was quiet in the samples cannot drown the others later.
    weight_peaks = values.abs().amax(1).float()
    halvings = strength * _log_ratio(peaks) - (1 - strength) * _log_ratio(weight_peaks)
    return torch.exp2(-halvings.round().clamp(0, _MOST_HALVINGS))


def _log_ratio(peaks: torch.Tensor) -> torch.Tensor:
    """Against the median, in bits."""
    logarithms = peaks.clamp(min=torch.finfo(torch.float32).tiny).log2()
    live = logarithms[peaks > 0]
    return logarithms - live.median() if len(live) > 0 else torch.zeros_like(peaks)
