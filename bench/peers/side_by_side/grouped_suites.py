"""The suites of weights with scales along K. A is f32, and each library quantizes it."""

from .work import GGUF_TYPES, PLAIN_SOURCES, Case, Suite, Target, parse_work

PEERS = ("ggml", "onnxruntime", "onednn")
# What model files mostly hold, with the bytes of 256 weights.
COMMON_TYPES = {"Q4_0": 144, "Q8_0": 272, "Q4_K": 144, "Q6_K": 210}

# Outputs and inputs of the query, key and both feed-forward layers.
LLAMA_3_8B = [(4096, 4096), (1024, 4096), (14336, 4096), (4096, 14336)]
QWEN3_0_6B = [(2048, 1024), (1024, 1024), (3072, 1024), (1024, 3072)]
SMOLLM2_135M = [(576, 576), (1536, 576), (576, 1536)]  # in files, with blocks of 32


def in_each_type(shapes: list[tuple[int, int, int]]) -> list[Case]:
    return [Case(parse_work(f"{m}x{n}x{k}:{name}")) for name in COMMON_TYPES for m, n, k in shapes]


def grouped_suites(beyond_caches: int) -> list[Suite]:
    # To keep the run short, each layer of the large model comes with one m.
    prompts = [(m, *layer) for m, layer in zip((512, 512, 128, 128), LLAMA_3_8B, strict=True)]
    prompts += [(m, *layer) for m in (128, 512) for layer in QWEN3_0_6B]
    layers = [layer for pair in zip(LLAMA_3_8B, QWEN3_0_6B, strict=True) for layer in pair]
    few = [(m, *layer) for m, layer in zip((2, 16, 3, 12, 4, 6, 8, 2), layers, strict=True)]
    cached = in_each_type([(1, *layer) for layer in QWEN3_0_6B]) + [
        Case(parse_work(f"1x{n}x{k}:{name}"))
        for name in ("Q4_0", "Q5_0", "Q8_0")
        for n, k in SMOLLM2_135M
    ]
    streams = [
        Case(parse_work(f"1x{beyond_caches // (16 * size) // 256 * 256}x4096:{name}"))
        for name, size in COMMON_TYPES.items()
    ]
    sources = (*GGUF_TYPES, *PLAIN_SOURCES)
    imports = [Case(parse_work(f"1x4096x4096:import:{name}")) for name in sources]
    return [
        Suite(
            "grouped-prompt",
            "GGUF weights, m = 128 and 512",
            in_each_type(prompts),
            [
                Target("ggml", 2.0, 2.0),
                *(Target("ggml", 1.3, 1.3, only=name) for name in COMMON_TYPES),
                Target("onnxruntime", 1.3, 1.3),
            ],
            PEERS,
        ),
        Suite(
            "grouped-few",
            "GGUF weights, m = 2..16",
            in_each_type(few),
            [Target("fastest", 1.3, 1.3)],
            PEERS,
        ),
        Suite("grouped-cached", "GGUF weights in the caches, m = 1", cached, [], PEERS),
        Suite(
            "grouped-stream",
            "GGUF weights beyond the caches, m = 1",
            streams,
            [Target("read", 0.9, 0.9), Target("fastest", 1.0, 1.0, each_case=True)],
            PEERS,
        ),
        Suite(
            "grouped-import",
            "Packing grouped weights",
            imports,
            [Target("gigabyte", 1.0, 1.0, each_case=True)],
            peers=(),
        ),
    ]
