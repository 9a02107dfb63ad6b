"""The `weight` of a quantized layer."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only


class LazyWeight(torch.Tensor):  # type: ignore[misc]
    """Has a shape and a type, and computes its values only when an operator asks for them.

    Models such as T5 look at `weight.dtype` in every pass.
    """

    compute: Callable[[], torch.Tensor]

    def __new__(
        cls, shape: tuple[int, int], dtype: torch.dtype, compute: Callable[[], torch.Tensor]
    ) -> Any:
        weight = torch.Tensor._make_wrapper_subclass(cls, shape, dtype=dtype, device="cpu")
        weight.compute = compute
        return weight

    @classmethod
    def __torch_dispatch__(
        cls, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if operator._schema.is_mutable and isinstance(args[0], cls):
            raise RuntimeError("the weight of a quantized layer is read-only")
        args, kwargs = tree_map_only(cls, lambda weight: weight.compute(), (args, kwargs or {}))
        return operator(*args, **kwargs)

    def __repr__(self) -> str:
        return repr(self.compute())
