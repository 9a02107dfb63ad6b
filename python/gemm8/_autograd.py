"""Tells PyTorch of a write that it did not see."""

import functools
import sys
from typing import Any, NoReturn


@functools.cache
def _overwrite() -> Any:
    """An in-place operation that does nothing, and through which no gradient can pass."""

    def forward(context: Any, tensor: Any) -> Any:
        context.mark_dirty(tensor)
        return tensor

    def backward(context: Any, gradient: Any) -> NoReturn:
        raise RuntimeError("gemm8 has overwritten this tensor through out=, and has no derivative")

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Gemm8Overwrite", (sys.modules["torch"].autograd.Function,), methods)


def report_write(tensor: Any) -> None:
    """Makes a backward pass fail if it depends on what `tensor` held, or on how that was made."""
    torch = sys.modules["torch"]
    whole = tensor if tensor._base is None else tensor._base
    if whole.grad_fn is not None and tensor.requires_grad and torch.is_grad_enabled():
        _overwrite().apply(whole)
    elif not tensor.is_inference():
        torch.autograd.graph.increment_version(tensor)
