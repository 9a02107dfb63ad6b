"""Speed and quality of whole models: in floats, in PyTorch's and torchao's int8, and on gemm8."""

import argparse
import copy
import statistics
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from operator import truediv
from pydoc_data.topics import topics
from typing import Any, TypeAlias

import torch
import torchao.quantization as torchao
import transformers

import gemm8.torch

Call: TypeAlias = Callable[[], object]

SMALL_CALLS = "small-calls"
MODELS = [
    SMALL_CALLS,
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-bert/bert-base-uncased",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]
PEERS = ["PyTorch int8", "torchao int8"]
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
    successor = copy.deepcopy(model)
    torchao.quantize_(successor, torchao.Int8DynamicActivationInt8WeightConfig())
    return {
        "float": model,
        "PyTorch int8": dynamic,
        "torchao int8": successor,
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


def decode_step(model: Any, prompt: torch.Tensor) -> Call:
    """Each call adds a token to the prompt's cache."""
    return partial(model, prompt[:, -1:], past_key_values=model(prompt).past_key_values)


def time_in_turns(calls: dict[str, Call], passes: int, repeats: int = 1) -> dict[str, list[float]]:
    """The calls take turns, so that a change in the machine's speed meets them all."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(passes + 1):
        for name, call in calls.items():
            times[name].append(timeit.timeit(call, number=repeats) / repeats)
    return {name: values[1:] for name, values in times.items()}


def lead(times: dict[str, list[float]], name: str) -> float:
    """Over the faster peer: the median of the ratios within each turn."""
    ratios: list[list[float]] = [list(map(truediv, times[peer], times[name])) for peer in PEERS]
    return min(statistics.median(turns) for turns in ratios)


def print_table(title: str, rows: dict[str, dict[str, str]]) -> None:
    columns = next(iter(rows.values()))
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(row.values())} |", flush=True)


def compare_small_calls(passes: int) -> None:
    rows: dict[str, dict[str, str]] = {}
    for m, width in (1, 16), (1, 64), (1, 384), (12, 384):
        floats, x = torch.nn.Linear(width, width), torch.randn(m, width)
        direct = gemm8.Linear(floats.weight, floats.bias)
        calls: dict[str, Call] = {
            "nn.Linear": partial(floats, x),
            "gemm8.torch.Linear": partial(gemm8.torch.quantize(copy.deepcopy(floats)), x),
            "gemm8.Linear, a tensor": partial(direct, x),
            "gemm8.Linear, an array": partial(direct, x.numpy()),
        }
        for mode, note in (torch.inference_mode, ""), (torch.enable_grad, ", with autograd"):
            with mode():
                for name, times in time_in_turns(calls, passes, repeats=200).items():
                    if not note or name in ("nn.Linear", "gemm8.torch.Linear"):
                        cell = f"{statistics.median(times) * 1e6:.1f} µs"
                        rows.setdefault(name + note, {})[f"{m} x {width} x {width}"] = cell
    print_table("one call", rows)


@torch.no_grad()
def compare(name: str, passes: int, compiles: bool) -> None:
    architectures = transformers.AutoConfig.from_pretrained(name).architectures or []
    is_decoder = any(kind.endswith(("ForCausalLM", "LMHeadModel")) for kind in architectures)
    loader = transformers.AutoModelForCausalLM if is_decoder else transformers.AutoModel
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = loader.from_pretrained(name, dtype=torch.float32)
    models = variants(model, windows(tokenizer, SAMPLE_TEXT, 1))
    tokens = windows(tokenizer, TEST_TEXT, 4)
    rows = (decoder_quality if is_decoder else encoder_quality)(models, tokens)
    prompt = tokens[:1]
    if compiles:
        torch._dynamo.config.recompile_limit = 64  # all variants share one forward()
        models = {
            variant: torch.compile(model, dynamic=False, options={"freezing": True})
            for variant, model in models.items()
        }
    tasks: dict[str, Callable[[Any], Call]] = {
        "12 tokens": lambda model: partial(model, prompt[:, :12]),
        f"{WINDOW} tokens": lambda model: partial(model, prompt),
    }
    if is_decoder and not compiles:  # each length of the cache would be compiled anew
        tasks["next token"] = partial(decode_step, prompt=prompt)
    for task, make in tasks.items():
        times = time_in_turns({variant: make(m) for variant, m in models.items()}, passes)
        for variant, seconds in times.items():
            ratio = f" ({lead(times, variant):.2f} x)" if variant.startswith("gemm8") else ""
            rows[variant][task] = f"{statistics.median(seconds) * 1e3:.1f} ms{ratio}"
    print_table(name, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", default=MODELS, help=f"folders, Hugging Face names or {SMALL_CALLS}"
    )
    parser.add_argument("--compile", action="store_true", help="with Inductor; takes minutes")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--passes", type=int, default=7)
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.passes) < 1:
        parser.error("--threads and --passes must be at least 1")
    torch.set_num_threads(arguments.threads)
    transformers.logging.disable_progress_bar()
    print(f"PyTorch {torch.__version__}, {gemm8.get_isa()}, threads: {arguments.threads}")
    for name in arguments.models:
        if name == SMALL_CALLS:
            compare_small_calls(arguments.passes)
        else:
            compare(name, arguments.passes, arguments.compile)


if __name__ == "__main__":
    main()
