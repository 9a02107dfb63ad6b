"""Embeds sentences with all-MiniLM-L6-v2: every linear layer on gemm8, and the rest in NumPy.

pip install '.[minilm]'
python examples/minilm.py [--model NAME_OR_FOLDER] [SENTENCE ...]
"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import gemm8

Floats: TypeAlias = NDArray[np.float32]
Layer: TypeAlias = Callable[[Floats], Floats]
MakeLayer: TypeAlias = Callable[[Floats, Floats], Layer]

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ["config.json", "model.safetensors", "tokenizer.json"]
MAX_TOKENS = 256
SENTENCES = [
    "The cat slept on the warm windowsill.",
    "A kitten is napping in the sun by the window.",
    "Interest rates rose by half a point on Tuesday.",
    "The central bank has made borrowing more expensive again.",
    "Why?",
    "Whisk the eggs with the sugar, fold in the flour, and bake for 25 minutes at 180 degrees.",
    "The compiler rejected the program because a template could not be instantiated.",
    "After three days of rain the river broke its banks, and the villages downstream, which had "
    "been warned only an hour before, were cut off until the army built a bridge.",
]


def find_model(name: str) -> Path:
    """A folder as it is; anything else is a name on Hugging Face."""
    return Path(name if Path(name).is_dir() else snapshot_download(name, allow_patterns=FILES))


def float_linear(weight: Floats, bias: Floats) -> Layer:
    def layer(x: Floats) -> Floats:
        y = x @ weight.T
        y += bias
        return y

    return layer


def gelu(x: Floats) -> Floats:
    """NumPy has no erf. This is Abramowitz and Stegun's 7.1.26, good to 1.5e-7."""
    t = 1 / (1 + 0.3275911 * 0.5**0.5 * np.abs(x))
    series = np.zeros_like(x)
    for coefficient in (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592):
        series = (series + coefficient) * t
    return np.asarray(np.maximum(x, 0) - np.abs(x) / 2 * series * np.exp(-x * x / 2), np.float32)


class Encoder:
    """BERT with mean pooling. make_layer(weight, bias) supplies its linear layers."""

    def __init__(self, folder: Path, make_layer: MakeLayer) -> None:
        self.config = json.loads((folder / "config.json").read_text())
        self.weights: dict[str, Floats] = load_file(folder / "model.safetensors")
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.layers: dict[str, Layer] = {}
        for key, weight in self.weights.items():
            if key.startswith("encoder.") and weight.ndim == 2:
                name = key.removesuffix(".weight")
                self.layers[name] = make_layer(weight, self.weights[name + ".bias"])

    def embed(self, sentences: list[str]) -> Floats:
        """A unit vector for each sentence. Their tokens go through as the rows of one matrix."""
        ids = [encoding.ids for encoding in self.tokenizer.encode_batch(sentences)]
        starts = np.cumsum([len(tokens) for tokens in ids])[:-1]
        positions = np.concatenate([np.arange(len(tokens)) for tokens in ids])
        x = self._normalize(
            self.weights["embeddings.word_embeddings.weight"][np.concatenate(ids)]
            + self.weights["embeddings.position_embeddings.weight"][positions]
            + self.weights["embeddings.token_type_embeddings.weight"][0],
            "embeddings",
        )
        for index in range(self.config["num_hidden_layers"]):
            x = self._block(x, starts, f"encoder.layer.{index}.")
        means = np.stack([tokens.mean(axis=0) for tokens in np.split(x, starts)])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def _block(self, x: Floats, starts: NDArray[np.int64], name: str) -> Floats:
        by_sentence = [
            np.split(self.layers[f"{name}attention.self.{role}"](x), starts)
            for role in ("query", "key", "value")
        ]
        context = np.concatenate([self._attend(*qkv) for qkv in zip(*by_sentence, strict=True)])
        x = x + self.layers[name + "attention.output.dense"](context)
        x = self._normalize(x, name + "attention.output")
        hidden = gelu(self.layers[name + "intermediate.dense"](x))
        return self._normalize(x + self.layers[name + "output.dense"](hidden), name + "output")

    def _attend(self, query: Floats, key: Floats, value: Floats) -> Floats:
        by_head = (len(query), self.config["num_attention_heads"], -1)
        q, k, v = (matrix.reshape(by_head).swapaxes(0, 1) for matrix in (query, key, value))
        scores = q @ k.swapaxes(1, 2) / q.shape[2] ** 0.5
        scores = np.exp(scores - scores.max(axis=2, keepdims=True))
        mixed = scores / scores.sum(axis=2, keepdims=True) @ v
        return np.asarray(mixed.swapaxes(0, 1).reshape(query.shape))

    def _normalize(self, x: Floats, name: str) -> Floats:
        deviation = np.sqrt(x.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        gain, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return np.asarray((x - x.mean(axis=1, keepdims=True)) / deviation * gain + bias)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Embeds sentences with int8 linear layers.")
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    options = parser.parse_args(arguments)
    try:
        folder = find_model(options.model)
        quantized, exact = Encoder(folder, gemm8.Linear), Encoder(folder, float_linear)
    except (OSError, ValueError) as error:
        parser.error(f"cannot load {options.model}: {error}")

    embeddings = quantized.embed(options.sentences)
    cosines = (embeddings * exact.embed(options.sentences)).sum(axis=1)
    print("cosine with the float model | with the first sentence")
    for sentence, cosine, embedding in zip(options.sentences, cosines, embeddings, strict=True):
        print(f"{cosine:.4f} | {embedding @ embeddings[0]:7.4f}  {sentence[:70]}")
    return 0 if cosines.min() >= 0.99 else 1


if __name__ == "__main__":
    sys.exit(main())
