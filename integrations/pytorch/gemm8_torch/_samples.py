"""Runs the float model on sample inputs, to see what reaches its layers."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import torch

from ._layers import Weight

# The weight, the layer, its input and its output.
Observer = Callable[[Weight, torch.nn.Module, torch.Tensor, torch.Tensor], None]


def listed(samples: Iterable[Any]) -> list[Any]:
    """A tensor or a mapping is one sample, though both can be iterated."""
    result = [samples] if isinstance(samples, torch.Tensor | Mapping) else list(samples)
    if not result:
        raise ValueError("samples is empty")
    return result


def observe(
    model: torch.nn.Module, samples: list[Any], weights: list[Weight], observer: Observer
) -> None:
    """Runs in evaluation mode, so that no running statistic changes."""
    owners = {layer: weight for weight in weights for layer in weight.layers.values()}

    def hook(layer: torch.nn.Module, args: Any, kwargs: Any, y: torch.Tensor) -> None:
        x = args[0] if args else next(iter(kwargs.values()))
        if x.is_nested:  # TransformerEncoder has dropped the padding
            x, y = torch.cat(x.unbind()), torch.cat(y.unbind())
        if not x.isfinite().all():
            name = next(name for name, other in owners[layer].layers.items() if other is layer)
            raise ValueError(f"a sample brings NaN or an infinity to layer {name!r}")
        if x.numel() > 0:
            observer(owners[layer], layer, x, y)

    with torch.no_grad(), ExitStack() as undo:
        for module in model.modules():
            undo.callback(setattr, module, "training", module.training)
            module.training = False
        for layer in owners:
            undo.enter_context(layer.register_forward_hook(hook, with_kwargs=True))
        for sample in samples:
            if isinstance(sample, Mapping):
                model(**sample)
            elif isinstance(sample, tuple | list):
                model(*sample)
            else:
                model(sample)
