"""The benchmark's models: published weights as ONNX graphs, quantized by ONNX Runtime's tools."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (it lets safetensors read bfloat16)
import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from safetensors.numpy import load_file

from graph_builder import GraphBuilder

MINILM = "Xenova/all-MiniLM-L6-v2"
DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
RESNET = "microsoft/resnet-50"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gemm8", "onnx-models")


def cached(name: str, write: Callable[[Path], object]) -> Path:
    path = CACHE / f"{name}.onnx"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = CACHE / f"unfinished-{name}.onnx"
        write(unfinished)
        unfinished.rename(path)
    return path


def checkpoint(repository: str) -> tuple[dict[str, Any], dict[str, Any]]:
    config = json.loads(Path(hf_hub_download(repository, "config.json")).read_text())
    tensors = load_file(hf_hub_download(repository, "model.safetensors"))
    return config, {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


def minilm(quantized: bool) -> Path:
    return Path(hf_hub_download(MINILM, f"onnx/model{'_quantized' if quantized else ''}.onnx"))


def llama_graph(config: dict[str, Any], weights: dict[str, Any]) -> Any:
    """With ONNX Runtime's fused attention and norms. The outputs are the logits and the cache."""
    heads, shared_heads = config["num_attention_heads"], config["num_key_value_heads"]
    head_size = config["hidden_size"] // heads
    frequencies = config["rope_theta"] ** -(np.arange(0, head_size, 2) / head_size)
    angles = np.outer(np.arange(1024), frequencies)
    g = GraphBuilder()
    cos, sin = (g.Identity(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin))
    epsilon = config["rms_norm_eps"]

    def linear(x: str, *names: str) -> Any:
        return g.MatMul(x, np.concatenate([weights[f"{name}.weight"] for name in names]).T)

    def add_and_norm(x: str, change: str, name: str) -> tuple[str, str]:
        gain = weights[f"{name}.weight"]
        results = g.SkipSimplifiedLayerNormalization(x, change, gain, epsilon=epsilon, outputs=4)
        g.graph.node[-1].output[1:3] = ["", ""]
        return results[3], results[0]

    x = g.Gather(weights["model.embed_tokens.weight"], g.input("tokens", [1, "new"], np.int64))
    lengths = g.input("last", [1], np.int32), g.input("total", [], np.int32)
    gain = weights["model.layers.0.input_layernorm.weight"]
    normed = g.SimplifiedLayerNormalization(x, gain, epsilon=epsilon)
    cache, count = [], config["num_hidden_layers"]
    for index in range(count):
        layer = f"model.layers.{index}"
        past = [g.input(f"{kind}{index}", [1, shared_heads, "past", head_size]) for kind in "kv"]
        qkv = linear(normed, *(f"{layer}.self_attn.{kind}_proj" for kind in "qkv"))
        attended, *present = g.GroupQueryAttention(
            *(qkv, None, None, *past, *lengths, cos, sin),
            num_heads=heads,
            kv_num_heads=shared_heads,
            do_rotary=1,
            outputs=3,
        )
        cache += present
        change = linear(attended, f"{layer}.self_attn.o_proj")
        x, normed = add_and_norm(x, change, f"{layer}.post_attention_layernorm")
        gate, up = (linear(normed, f"{layer}.mlp.{kind}_proj") for kind in ("gate", "up"))
        change = linear(g.Mul(g.Mul(gate, g.Sigmoid(gate)), up), f"{layer}.mlp.down_proj")
        norm = f"model.layers.{index + 1}.input_layernorm" if index + 1 < count else "model.norm"
        x, normed = add_and_norm(x, change, norm)
    return g.model(linear(normed, "model.embed_tokens"), *cache)


def decoder(quantized: bool) -> Path:
    def quantize(path: Path) -> None:
        # Accuracy level 4, which quantizes the activations, is the CPU provider's fastest.
        model = onnx.load(decoder(False))
        tool = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True, accuracy_level=4)
        tool.process()
        onnx.save(tool.model.model, path)

    if quantized:
        return cached("smollm2-4bit", quantize)
    return cached("smollm2", lambda path: onnx.save(llama_graph(*checkpoint(DECODER)), path))


def resnet_graph(config: dict[str, Any], weights: dict[str, Any]) -> Any:
    """Each batch normalization is folded into its convolution."""
    g = GraphBuilder()

    def convolve(x: str, name: str, stride: int = 1) -> Any:
        gain, shift, mean, variance = (
            weights[f"resnet.{name}.normalization.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + 1e-5)
        kernel = weights[f"resnet.{name}.convolution.weight"] * gain[:, None, None, None]
        pads = [kernel.shape[2] // 2] * 4
        return g.Conv(x, kernel, shift - mean * gain, strides=[stride] * 2, pads=pads)

    x = g.Relu(convolve(g.input("image", ["batch", 3, 224, 224]), "embedder.embedder", 2))
    x = g.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate(config["depths"]):
        for index in range(depth):
            block = f"encoder.stages.{stage}.layers.{index}"
            stride = 2 if stage > 0 and index == 0 else 1
            y = g.Relu(convolve(x, f"{block}.layer.0"))
            y = convolve(g.Relu(convolve(y, f"{block}.layer.1", stride)), f"{block}.layer.2")
            x = g.Relu(g.Add(y, convolve(x, f"{block}.shortcut", stride) if index == 0 else x))
    x = g.Flatten(g.GlobalAveragePool(x))
    logits = g.Gemm(x, weights["classifier.1.weight"], weights["classifier.1.bias"], transB=1)
    model = g.model(logits)
    float_type = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, ["batch", 1000])
    model.graph.output[0].type.CopyFrom(float_type)
    return model


def resnet(form: str | None, samples: Any) -> Path:
    """`form` is "QDQ" or "QOperator", calibrated on the images `samples`; or None, for floats."""

    class Samples:
        def __init__(self) -> None:
            self.feeds = ({"image": image[None]} for image in samples)

        def get_next(self) -> dict[str, Any] | None:
            return next(self.feeds, None)

    def quantize(path: Path) -> None:
        quantization.quantize_static(
            *(resnet(None, samples), path, Samples()),
            quant_format=quantization.QuantFormat[form],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,  # the CPU provider's fastest
        )

    if form:
        return cached(f"resnet50-{form}", quantize)
    return cached("resnet50", lambda path: onnx.save(resnet_graph(*checkpoint(RESNET)), path))
