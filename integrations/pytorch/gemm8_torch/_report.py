"""What quantization does to each layer."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from ._layers import Weight
from ._linear import Linear
from ._samples import observe


@dataclass(frozen=True)
class LayerReport:
    """Errors are |quantized - float| / |float|, in the 2-norm over all outputs on the samples.

    error: as quantize() would leave the layer. None if it stays in floats or was not reached.
    plain_error: without smoothing.
    note: why there is no error to give.
    """

    error: float | None = None
    plain_error: float | None = None
    smoothed: bool = False
    note: str = ""


class Report(dict[str, LayerReport]):
    """By the name of the layer. It prints as a table, the worst layer first."""

    def __str__(self) -> str:
        width = max(map(len, ["layer", *self]))
        lines = [f"{'layer':{width}}    error  without smoothing"]
        for name, row in sorted(self.items(), key=lambda item: -(item[1].error or 0)):
            plain = f"  {row.plain_error:7.2%}" if row.smoothed else ""
            lines.append(f"{name:{width}}  " + (row.note or f"{row.error:7.2%}{plain}"))
        return "\n".join(lines)


def measure_errors(
    model: torch.nn.Module,
    samples: list[Any],
    weights: list[Weight],
    replacements: Mapping[torch.nn.Module, Linear],
) -> dict[torch.nn.Module, float]:
    """Each replacement gets the float model's input, so an error is that layer's own."""
    noise: dict[torch.nn.Module, float] = defaultdict(float)
    signal: dict[torch.nn.Module, float] = defaultdict(float)

    def compare(weight: Weight, layer: torch.nn.Module, x: torch.Tensor, y: torch.Tensor) -> None:
        noise[layer] += _energy(replacements[layer](x).float() - y)
        signal[layer] += _energy(y)

    observe(model, samples, weights, compare)
    return {layer: _ratio(noise[layer], signal[layer]) for layer in signal}


def _energy(values: torch.Tensor) -> float:
    return float(torch.linalg.vector_norm(values, dtype=torch.float64)) ** 2


def _ratio(noise: float, signal: float) -> float:
    if signal == 0:
        return math.inf if noise > 0 else 0.0
    return math.sqrt(noise / signal)
