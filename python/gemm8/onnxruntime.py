"""Runs an ONNX model's quantized layers on gemm8: `gemm8.onnxruntime.session(path)`."""

import os
import threading
from pathlib import Path
from typing import Any

import onnxruntime

__all__ = ["PROVIDER", "library_path", "register", "session"]

PROVIDER = "gemm8"
_registering = threading.Lock()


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


def register() -> None:
    """Makes the provider known to ONNX Runtime in this process, if it is not yet."""
    if [int(part) for part in onnxruntime.__version__.split(".")[:2]] < [1, 24]:
        raise RuntimeError(f"gemm8 needs ONNX Runtime 1.24 or later, not {onnxruntime.__version__}")
    with _registering:
        if all(device.ep_name != PROVIDER for device in onnxruntime.get_ep_devices()):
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
    options: `onnxruntime.SessionOptions`. gemm8 runs in the session's own threads.
    quantize_activations: also take the MatMulNBits nodes whose `accuracy_level` is not 4, and run
        them as if it were.
    take_all: also take what the CPU provider does faster.
    """
    register()
    settings = {
        "threads": options.intra_op_num_threads if options else 0,
        "quantize_activations": quantize_activations,
        "take_all": take_all,
    }
    ours = (PROVIDER, {name: str(int(value)) for name, value in settings.items()})
    # With its fallback the host would hide an error of ours, and run the model without gemm8.
    return onnxruntime.InferenceSession(
        model, options, providers=[ours, "CPUExecutionProvider"], enable_fallback=False
    )
