"""Small models with generated weights."""

from typing import Any

import torch
import transformers
from torch import nn

import gemm8.torch

TOKENS = torch.arange(24).reshape(2, 12) * 7 % 90 + 3
FAMILIES = ["gpt2", "llama", "bert", "t5"]


def mlp(width: int = 96) -> nn.Module:
    return nn.Sequential(nn.Linear(64, width), nn.GELU(), nn.Linear(width, 40, bias=False))


def language_model(family: str) -> Any:
    """Each ties its output layer to its embedding."""
    common = {"vocab_size": 101, "use_cache": False, "bos_token_id": 1, "eos_token_id": 2}
    sizes = {"hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2, **common}
    if family == "gpt2":
        return transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)).eval()
    if family == "llama":
        config = transformers.LlamaConfig(intermediate_size=96, tie_word_embeddings=True, **sizes)
        return transformers.LlamaForCausalLM(config).eval()
    if family == "bert":
        config = transformers.BertConfig(intermediate_size=96, **sizes)
        return transformers.BertForMaskedLM(config).eval()
    config = transformers.T5Config(
        d_model=64, d_kv=32, d_ff=96, num_layers=1, num_heads=2, **common
    )
    return transformers.T5ForConditionalGeneration(config).eval()


def logits(model: Any) -> torch.Tensor:
    decoder = {"decoder_input_ids": TOKENS} if model.config.is_encoder_decoder else {}
    return model(TOKENS, **decoder).logits


def with_outliers(rows: int = 32) -> torch.Tensor:
    """Two features are far larger than the rest, as in trained transformers."""
    x = torch.randn(rows, 64)
    x[:, [3, 40]] *= 100
    return x


def deaf_to_outliers() -> nn.Module:
    model = mlp()
    model[0].weight.data[:, [3, 40]] /= 100
    return model


def error(y: torch.Tensor, expected: torch.Tensor) -> float:
    assert (y.shape, y.dtype) == (expected.shape, expected.dtype)
    return float((y.double() - expected).norm() / expected.double().norm())


def on_gemm8(model: nn.Module) -> list[str]:
    modules = model.named_modules(remove_duplicate=False)
    return [name for name, module in modules if isinstance(module, gemm8.torch.Linear)]
