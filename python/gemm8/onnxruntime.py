"""Runs an ONNX model's quantized layers on gemm8: `gemm8.onnxruntime.session(path)`."""

import os
import threading
from pathlib import Path
from typing import Any

import onnxruntime

__all__ = ["PROVIDER", "library_path", "register", "session"]

PROVIDER = "gemm8"
_registering = threading.Lock()
_HOST_VERSION = tuple(int(part) for part in onnxruntime.__version__.split(".")[:2])


def library_path() -> str:
    """The plug-in, which a program in any language can give to ONNX Runtime."""
    path = Path(__file__).with_name("libgemm8_onnxruntime.so")
    if not path.exists():
        raise RuntimeError(
            "this gemm8 has no plug-in for ONNX Runtime, because ONNX Runtime's headers (1.24 or "
            "later) could not be had when it was built. Put micromamba, mamba or conda on PATH, or "
            "an installed ONNX Runtime in CMAKE_PREFIX_PATH, and install gemm8 again with pip's "
            "--force-reinstall --no-cache-dir"
        )
    return str(path)


def _devices() -> list[Any]:
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER]


def register() -> None:
    """Makes the provider known to ONNX Runtime in this process, if it is not yet."""
    if _HOST_VERSION < (1, 24):
        raise RuntimeError(f"gemm8 needs ONNX Runtime 1.24 or later, not {onnxruntime.__version__}")
    with _registering:
        if not _devices():
            onnxruntime.register_execution_provider_library(PROVIDER, library_path())


def session(
    model: str | os.PathLike[str] | bytes,
    options: Any = None,
    *,
    quantize_activations: bool = False,
    take_all: bool = False,
) -> Any:
    """An `onnxruntime.InferenceSession` in which gemm8 comes before the CPU provider.

    model: a path, or the bytes of a model.
    options: `onnxruntime.SessionOptions`. gemm8 runs in the session's own threads. Before ONNX
        Runtime 1.32 the provider is added to them, so they serve one session only.
    quantize_activations: also take the MatMulNBits nodes whose `accuracy_level` is not 4, and run
        them as if it were.
    take_all: also take what the CPU provider does faster.
    """
    register()
    options = options or onnxruntime.SessionOptions()
    if options.has_providers():
        raise ValueError("these SessionOptions already have a provider; give gemm8 new ones")
    settings = {
        "threads": str(options.intra_op_num_threads),
        "quantize_activations": str(int(quantize_activations)),
        "take_all": str(int(take_all)),
    }
    providers = None
    if _HOST_VERSION >= (1, 32):
        providers = [(PROVIDER, settings), "CPUExecutionProvider"]
    else:  # a plug-in cannot be asked for by name
        options.add_provider_for_devices(_devices(), settings)
    # With its fallback the host would hide an error of ours, and run the model without gemm8.
    return onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
