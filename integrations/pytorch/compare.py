"""The speed and quality of whole models: in floats, in PyTorch's dynamic int8, and on gemm8."""

import argparse
import copy
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from pydoc_data.topics import topics
from typing import Any

import torch
import transformers

import gemm8.torch

MODELS = ["sentence-transformers/all-MiniLM-L6-v2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
WINDOW = 128
# Prose that comes with Python: parts of its language reference.
TEST_TEXT, SAMPLE_TEXT = topics["objects"], topics["naming"]


def windows(tokenizer: Any, text: str, count: int) -> torch.Tensor:
    tokens = tokenizer(" ".join(text.split()), return_tensors="pt", verbose=False).input_ids
    return tokens[0, : count * WINDOW].reshape(count, WINDOW)


def variants(model: Any, samples: torch.Tensor) -> dict[str, Any]:
    per_column = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
    with warnings.catch_warnings(action="ignore"):  # PyTorch deprecates it
        dynamic = torch.ao.quantization.quantize_dynamic(model, per_column)
    return {
        "float": model,
        "PyTorch int8": dynamic,
        "gemm8": gemm8.torch.quantize(copy.deepcopy(model)),
        "gemm8, smoothed": gemm8.torch.quantize(copy.deepcopy(model), samples=samples),
        "gemm8, 4 bits": gemm8.torch.quantize(copy.deepcopy(model), bits=4),
    }


def encoder_quality(models: dict[str, Any], tokens: torch.Tensor) -> dict[str, dict[str, str]]:
    means = {
        name: torch.cat([model(row[None]).last_hidden_state.mean(1) for row in tokens])
        for name, model in models.items()
    }
    return {
        name: {"least cosine": f"{torch.cosine_similarity(mean, means['float']).min():.4f}"}
        for name, mean in means.items()
    }


def decoder_quality(models: dict[str, Any], tokens: torch.Tensor) -> dict[str, dict[str, str]]:
    def predictions(model: Any) -> torch.Tensor:
        return torch.cat([model(row[None]).logits[0, :-1].log_softmax(-1) for row in tokens])

    exact, result = predictions(models["float"]), {}
    for name, model in models.items():
        found = exact if name == "float" else predictions(model)
        loss = torch.nn.functional.nll_loss(found, tokens[:, 1:].flatten())
        divergence = torch.nn.functional.kl_div(
            found, exact, reduction="batchmean", log_target=True
        )
        result[name] = {"perplexity": f"{loss.exp():.2f}", "KL divergence": f"{divergence:.4f}"}
    return result


def decode_step(model: Any, prompt: torch.Tensor) -> Callable[[], object]:
    """Each call adds a token to the prompt's cache."""
    return partial(model, prompt[:, -1:], past_key_values=model(prompt).past_key_values)


def median_times(calls: dict[str, Callable[[], object]], passes: int) -> dict[str, float]:
    """The calls take turns, so that a change in the machine's speed meets them all."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(passes + 1):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def compare(name: str, passes: int) -> None:
    architectures = transformers.AutoConfig.from_pretrained(name).architectures or []
    is_decoder = any(kind.endswith(("ForCausalLM", "LMHeadModel")) for kind in architectures)
    loader = transformers.AutoModelForCausalLM if is_decoder else transformers.AutoModel
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = loader.from_pretrained(name, dtype=torch.float32)
    models = variants(model, windows(tokenizer, SAMPLE_TEXT, 1))
    tokens = windows(tokenizer, TEST_TEXT, 4)
    rows = (decoder_quality if is_decoder else encoder_quality)(models, tokens)
    prompt = tokens[:1]
    tasks: dict[str, Callable[[Any], Callable[[], object]]] = {
        "12 tokens": lambda model: partial(model, prompt[:, :12]),
        f"{WINDOW} tokens": lambda model: partial(model, prompt),
    }
    if is_decoder:
        tasks["next token"] = partial(decode_step, prompt=prompt)
    for task, make in tasks.items():
        times = median_times({variant: make(m) for variant, m in models.items()}, passes)
        for variant, seconds in times.items():
            rows[variant][task] = f"{seconds * 1e3:.1f} ms"
    print(f"\n| {name} | {' | '.join(rows['float'])} |\n|---|{'---|' * len(rows['float'])}")
    for variant, row in rows.items():
        print(f"| {variant} | {' | '.join(row.values())} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="folders or Hugging Face names")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--passes", type=int, default=7)
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.passes) < 1:
        parser.error("--threads and --passes must be at least 1")
    torch.set_num_threads(arguments.threads)
    transformers.logging.disable_progress_bar()
    print(f"PyTorch {torch.__version__}, {gemm8.get_isa()}, threads: {arguments.threads}")
    with torch.inference_mode():
        for name in arguments.models:
            compare(name, arguments.passes)


if __name__ == "__main__":
    main()
