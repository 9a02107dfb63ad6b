"""Packed weights as uint8 tensors, which PyTorch can save, trace and share like any others."""

import weakref

import numpy as np
import torch

import gemm8

# By the tensor's id: the address and version that were opened, and the layer that reads them.
_opened: dict[int, tuple[tuple[int, int], gemm8.Linear]] = {}


def image_of(packed: gemm8.Packed) -> torch.Tensor:
    # PyTorch's own allocations are aligned as borrow() needs.
    image = torch.empty(packed.nbytes, dtype=torch.uint8, device="cpu")
    image.numpy()[:] = np.frombuffer(packed.to_bytes(), np.uint8)
    return image


def aligned(image: torch.Tensor) -> torch.Tensor:
    """The tensor, or a copy if gemm8 cannot read it where it is."""
    if image.data_ptr() % 64 == 0 and image.is_contiguous():
        return image
    return image.clone(memory_format=torch.contiguous_format)


def layer_of(image: torch.Tensor) -> gemm8.Linear:
    """Verifies an image once, and again after it has moved or changed."""
    state = image.data_ptr(), 0 if image.is_inference() else image._version
    entry = _opened.get(id(image))
    if entry is not None and entry[0] == state:
        return entry[1]
    if image.is_meta:
        raise RuntimeError("the layer is on the meta device; load its weights with assign=True")
    # The layer holds an alias, so it does not keep the tensor, and with it this entry, alive.
    layer = gemm8.Linear(gemm8.Packed.borrow(aligned(image.detach())), propagate_nan=True)
    if entry is None:
        weakref.finalize(image, _opened.pop, id(image), None)
    _opened[id(image)] = state, layer
    return layer
