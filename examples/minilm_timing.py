"""Times MiniLM's 36 linear layers on gemm8, in float NumPy, and in PyTorch's dynamic int8.

pip install '.[minilm]' threadpoolctl torch
python examples/minilm_timing.py [--threads N]

Each layer runs, floats in and out, on the input that the float model gave it. The libraries take
turns, and the table shows the median pass of each.
"""

import argparse
import importlib.util
import statistics
import time
import warnings
from functools import partial

from threadpoolctl import threadpool_limits

import gemm8
from minilm import MODEL, SENTENCES, Encoder, Floats, Layer, MakeLayer, find_model, float_linear


def torch_linear(weight: Floats, bias: Floats) -> Layer:
    import torch

    linear = torch.nn.Linear(weight.shape[1], weight.shape[0])
    linear.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    with warnings.catch_warnings(action="ignore"):  # of deprecation
        per_column = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
        quantized = torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(linear), per_column)
    return partial(lambda layer, x: layer(torch.from_numpy(x)).numpy(), quantized[0])


def layer_inputs(encoder: Encoder, sentences: list[str]) -> dict[str, Floats]:
    layers, inputs = encoder.layers, {}

    def record(name: str, x: Floats) -> Floats:
        inputs[name] = x
        return layers[name](x)

    encoder.layers = {name: partial(record, name) for name in layers}
    encoder.embed(sentences)
    encoder.layers = layers
    return inputs


def time_pass(encoder: Encoder, inputs: dict[str, Floats]) -> float:
    start = time.perf_counter()
    for name, x in inputs.items():
        encoder.layers[name](x)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the linear layers of MiniLM.")
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--passes", type=int, default=11)
    options = parser.parse_args()

    makers: dict[str, MakeLayer] = {"gemm8": gemm8.Linear, "NumPy float": float_linear}
    if importlib.util.find_spec("torch"):
        makers["PyTorch int8"] = torch_linear
    else:
        print("PyTorch is not installed, and is left out")
    folder = find_model(options.model)
    encoders = {name: Encoder(folder, make) for name, make in makers.items()}
    gemm8.set_num_threads(options.threads)
    threadpool_limits(options.threads)

    print(f"{gemm8.get_isa()}, threads: {options.threads}")
    print(f"{'tokens':>6}  {'library':<13}{'ms':>8}{'/ gemm8':>9}{'least cosine':>14}")
    for sentences in (SENTENCES[:1], SENTENCES, SENTENCES * 4):
        exact = encoders["NumPy float"].embed(sentences)
        inputs = layer_inputs(encoders["NumPy float"], sentences)
        tokens = len(next(iter(inputs.values())))
        times: dict[str, list[float]] = {name: [] for name in encoders}
        for _ in range(options.passes):
            for name, encoder in encoders.items():
                if options.threads > 1:
                    time.sleep(0.2)  # until the last library's workers stop spinning
                times[name].append(time_pass(encoder, inputs))
        for name, encoder in encoders.items():
            seconds = statistics.median(times[name])
            ratio = seconds / statistics.median(times["gemm8"])
            cosine = (encoder.embed(sentences) * exact).sum(axis=1).min()
            print(f"{tokens:6}  {name:<13}{seconds * 1e3:8.2f}{ratio:9.2f}{cosine:14.4f}")


if __name__ == "__main__":
    main()
