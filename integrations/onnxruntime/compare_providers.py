"""The speed and quality of whole models in ONNX Runtime: on its CPU provider, and on gemm8."""

import argparse
import hashlib
import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import onnxruntime
import skimage
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import gemm8.onnxruntime
import onnx_models

WINDOW = 128
QUANTIZED_PRODUCTS = {"Conv", "Gemm", "MatMulInteger", "MatMulNBits", "QGemm", "QLinearConv"}
Feed = dict[str, Any]


@dataclass
class Model:
    name: str
    path: Path
    float_path: Path
    tasks: dict[str, Feed]  # what is timed
    samples: list[Feed]  # what is judged
    quality: Callable[[Any, Any], str]  # of the samples' outputs, given those of the float model


def windows(repository: str) -> Any:
    """Prose that comes with Python: a part of its language reference."""
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.no_truncation()
    tokens = tokenizer.encode(" ".join(topics["objects"].split())).ids
    return np.reshape(tokens[: 4 * WINDOW], (4, 1, WINDOW))


def least_cosine(found: Any, exact: Any) -> str:
    norms = np.linalg.norm(found, axis=1) * np.linalg.norm(exact, axis=1)
    return f"cosine {((found * exact).sum(1) / norms).min():.4f}"


def minilm() -> Iterator[Model]:
    def feed(ids: Any) -> Feed:
        return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}

    tokens = windows(onnx_models.MINILM)
    yield Model(
        "MiniLM, dynamic",
        onnx_models.minilm(quantized=True),
        onnx_models.minilm(quantized=False),
        {f"{count} tokens": feed(tokens[0, :, :count]) for count in (12, WINDOW)},
        [feed(row) for row in tokens],
        lambda found, exact: least_cosine(found.mean(1), exact.mean(1)),
    )


def decoder() -> Iterator[Model]:
    path, tokens = onnx_models.decoder(quantized=True), windows(onnx_models.DECODER)
    host = onnxruntime.InferenceSession(path)
    slots = host.get_inputs()[3:]
    empty = [np.zeros((*slot.shape[:2], 0, slot.shape[3]), np.float32) for slot in slots]

    def feed(ids: Any, cache: list[Any]) -> Feed:
        total = np.array(cache[0].shape[2] + ids.size, np.int32)
        past = {slot.name: values for slot, values in zip(slots, cache, strict=True)}
        return {"tokens": ids, "last": total[None] - 1, "total": total, **past}

    def quality(*logits: Any) -> str:
        found, exact = (
            x[:, :-1] - np.log(np.exp(x[:, :-1]).sum(-1, keepdims=True)) for x in logits
        )
        loss = -np.take_along_axis(found, tokens[:, 0, 1:, None], -1).mean()
        divergence = (np.exp(exact) * (exact - found)).sum(-1).mean()
        return f"perplexity {np.exp(loss):.2f}, KL {divergence:.4f}"

    prompt = feed(tokens[0], empty)
    step = feed(tokens[1, :, :1], host.run(None, prompt)[1:])
    yield Model(
        "SmolLM2-135M, 4 bits",
        path,
        onnx_models.decoder(quantized=False),
        {f"{WINDOW} tokens": prompt, "next token": step},
        [feed(row, empty) for row in tokens],
        quality,
    )


def crops(*names: str) -> Any:
    """The corners and the centre of photographs that come with scikit-image."""
    images = []
    for name in names:
        photo = skimage.transform.resize(getattr(skimage.data, name)(), (256, 256))
        photo = (photo - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        corners = [(0, 0), (0, 32), (32, 0), (32, 32), (16, 16)]
        images += [photo[y : y + 224, x : x + 224].transpose(2, 0, 1) for y, x in corners]
    return np.ascontiguousarray(images, np.float32)


def resnet() -> Iterator[Model]:
    def quality(found: Any, exact: Any) -> str:
        same = (found.argmax(1) == exact.argmax(1)).sum()
        return f"{least_cosine(found, exact)}, same class {same}/{len(exact)}"

    calibration = crops("astronaut", "rocket")
    samples = [{"image": image[None]} for image in crops("chelsea", "coffee")]
    floats = onnx_models.resnet(None, calibration)
    for form in ("QDQ", "QOperator"):
        path = onnx_models.resnet(form, calibration)
        yield Model(f"ResNet-50, {form}", path, floats, {"one image": samples[0]}, samples, quality)


MODELS = {"minilm": minilm, "decoder": decoder, "resnet": resnet}


def session_options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # An idle session's threads would otherwise spin on the cores that the other one needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    return options


def outputs(session: Any, feeds: list[Feed]) -> Any:
    return np.concatenate([session.run(None, feed)[0] for feed in feeds])


def digest(session: Any, feed: Feed) -> str:
    return hashlib.sha256(outputs(session, [feed]).tobytes()).hexdigest()


def race(host: Any, ours: Any, feed: Feed, seconds: float) -> list[str]:
    """The sessions take turns, so that a change in the machine's speed meets both."""
    times: list[list[float]] = [[], []]
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or len(times[0]) < 6:
        for session, found in zip((host, ours), times, strict=True):
            start = time.perf_counter()
            session.run(None, feed)
            found.append(time.perf_counter() - start)
    rounds = np.array(times)[:, 1:]
    medians = [f"{median * 1e3:.2f} ms" for median in np.median(rounds, axis=1)]
    return [*medians, f"{np.median(rounds[0] / rounds[1]):.2f}"]


def leaves_integer_sums(session: Any) -> bool:
    """Without VNNI, those that the CPU provider finds could differ."""
    parts = session.get_provider_graph_assignment_info()
    left = {node.op_type for part in parts if part.ep_name != "gemm8" for node in part.get_nodes()}
    return not left.isdisjoint(QUANTIZED_PRODUCTS)


def compare(name: str, threads: int, seconds: float) -> bool:
    """Prints the model's rows. Returns whether AVX2 gave the same bytes."""
    # The plug-in reads the cap once, so another cap needs another process.
    command = [sys.executable, __file__, name, "--digests", f"--threads={threads}"]
    environment = {**os.environ, "GEMM8_MAX_ISA": "avx2"}
    on_avx2 = subprocess.check_output(command, env=environment, text=True).split()
    all_same = True
    for model in MODELS[name]():
        exact = outputs(onnxruntime.InferenceSession(model.float_path), model.samples)
        host = onnxruntime.InferenceSession(model.path, session_options(threads))
        ours = gemm8.onnxruntime.session(model.path, session_options(threads))
        quality = [model.quality(outputs(each, model.samples), exact) for each in (host, ours)]
        for task, feed in model.tasks.items():
            is_same = digest(ours, feed) == on_avx2.pop(0) and not leaves_integer_sums(ours)
            all_same &= is_same
            cells = [model.name, task, *race(host, ours, feed, seconds), *quality]
            cells.append("same" if is_same else "DIFFERENT")
            print(f"| {' | '.join(cells)} |", flush=True)
    return all_same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=2, help="to spend timing each row")
    parser.add_argument("--digests", action="store_true", help="only hash gemm8's outputs")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # the host's quantizer turns on every library's log
    if unknown := set(arguments.models) - set(MODELS):
        parser.error(f"no model {', '.join(unknown)}; there are: {', '.join(MODELS)}")
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    if arguments.digests:
        for model in (model for name in arguments.models for model in MODELS[name]()):
            ours = gemm8.onnxruntime.session(model.path, session_options(arguments.threads))
            print(*(digest(ours, feed) for feed in model.tasks.values()))
        return
    print(
        f"ONNX Runtime {onnxruntime.__version__}, {gemm8.get_isa()}, threads: {arguments.threads}"
    )
    print("\n| model | input | CPU provider | gemm8 | ratio | its quality | gemm8's | on AVX2 |")
    print("|---" * 8 + "|")
    results = [compare(name, arguments.threads, arguments.seconds) for name in arguments.models]
    sys.exit(0 if all(results) else "gemm8's output on AVX2 differs")


if __name__ == "__main__":
    main()
