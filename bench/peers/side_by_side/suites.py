"""The shapes that are timed, and the speed that each group of them should reach."""

from dataclasses import replace
from itertools import cycle

from .grouped_suites import grouped_suites
from .work import Case, Suite, Target, Work, parse_work

# MKL would take most of the run's time in the others: on AMD's CPUs it is far behind.
WITHOUT_MKL = ("onednn", "onednn_1x1", "onnxruntime", "aocl", "fbgemm")
CONVOLUTION_PEERS = ("onednn", "aocl", "fbgemm")
PASS_PEERS = ("onednn", "aocl")
ONEDNN = ("onednn", "onednn_1x1")
BOTH_DATA = ("full", "bell")

# AMD's benchmark file for elementwise operations, read as products with n = k. It pairs each of
# four m with each of nine sides; here each side comes once, and the m take turns.
AMD_SIDES = (2057, 2064, 2067, 2080, 2085, 2096, 2099, 2112, 2118)
AMD = [(6, 2064, 2064)] + [
    (m, side, side) for m, side in zip(cycle((578, 577, 579, 581)), AMD_SIDES)
]
# The attention projection and both feed-forward layers of BERT-base, ViT-B/16 and BERT-large.
ENCODERS = [
    (tokens, n, k)
    for tokens, width in ((128, 768), (197, 768), (384, 1024))
    for n, k in ((width, width), (4 * width, width), (width, 4 * width))
]
# A prompt through GPT-2 and Qwen2.5-0.5B, Whisper-tiny's encoder, and a batch through DLRM's top.
OTHER_LAYERS = [(256, 2304, 768), (256, 4864, 896), (1500, 384, 1536), (512, 1024, 479)]
# The last layers of Marian's base model, Whisper-tiny and GPT-2.
VOCABULARIES = [(32000, 512), (51865, 384), (50257, 768)]

# One sentence pair through Bergamot's tiny11 model: the number of calls of each affine layer.
MARIAN = {
    "1x176x256": 1,
    "1x256x256": 6,
    "1x256x256:residual": 2,
    "1x1536x256:relu": 2,
    "1x256x1536:residual": 2,
    "2x176x256": 3,
    "2x256x256": 18,
    "2x256x256:residual": 6,
    "2x1536x256:relu": 6,
    "2x256x1536:residual": 6,
    "4x256x256": 4,
    "8x256x256": 22,
    "8x256x256:residual": 6,
    "8x1536x256:relu": 6,
    "8x256x1536:residual": 6,
}


def cases(*texts: str) -> list[Case]:
    return [Case(parse_work(text)) for text in texts]


def convolution(side: int, inputs: int, outputs: int, window: int = 1, stride: int = 1) -> Work:
    return parse_work(f"{side}x{outputs}x{inputs}:conv:window={window}:stride={stride}")


def resnet50() -> list[Case]:
    """Each distinct layer of version 1.5, which strides in the 3 x 3 convolution."""
    layers = [convolution(224, 3, 64, 7, 2)]
    side, inputs = 56, 64
    for width, stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
        layers += [
            convolution(side, inputs, width),
            convolution(side, width, width, 3, stride),
            convolution(side, inputs, 4 * width, 1, stride),
        ]
        side, inputs = side // stride, 4 * width
        layers += [
            convolution(side, width, inputs),
            convolution(side, inputs, width),
            convolution(side, width, width, 3),
        ]
    return [Case(layer) for layer in dict.fromkeys(layers)]


def other_convolutions() -> list[Case]:
    """Rows of side, input channels, output channels, window and stride."""
    layers = [
        (224, 3, 32, 3, 2),  # the first layers of MobileNet,
        (224, 3, 64, 3, 1),  # VGG,
        (320, 3, 16, 3, 2),  # and YOLOv8n
        (160, 16, 32, 3, 2),  # YOLOv8n
        (80, 16, 16, 3, 1),
        (40, 64, 64, 3, 1),
        (20, 192, 128, 1, 1),
        (13, 256, 512, 3, 1),  # YOLOv3-tiny
        (26, 256, 255, 1, 1),
        (56, 128, 256, 3, 1),  # VGG
        (38, 512, 16, 3, 1),  # a head of SSD
        (35, 48, 64, 5, 1),  # Inception-v3
        (28, 128, 32, 3, 1),  # DenseNet
        (112, 16, 96, 1, 1),  # MobileNetV2
        (56, 144, 24, 1, 1),
        (7, 960, 160, 1, 1),
    ]
    return [Case(convolution(*layer)) for layer in layers]


def convolutions_in_groups() -> list[Case]:
    """Rows of side, channels, stride and groups, all 3 x 3."""
    layers = [(side, 7168 // side, 1, 32) for side in (56, 28, 14, 7)]  # ResNeXt-50
    layers += [(56, 256, 2, 32), (28, 512, 2, 32)]
    layers += [(28, 104, 1, 13), (14, 408, 1, 17), (14, 432, 1, 9)]  # RegNets
    return [
        Case(replace(convolution(side, channels, channels, 3, stride), groups=groups))
        for side, channels, stride, groups in layers
    ]


def depthwise() -> list[Case]:
    """Rows of side, channels, window and stride."""
    layers = [(112, 32, 3, 1), (112, 64, 3, 2)]  # MobileNet
    layers += [(side, 7168 // side, 3, stride) for side in (56, 28, 14) for stride in (1, 2)]
    layers += [(7, 1024, 3, 1)]
    layers += [(112, 96, 3, 2), (56, 144, 3, 1), (14, 116, 3, 1)]  # MobileNetV2, ShuffleNetV2
    layers += [(56, 72, 5, 2), (28, 120, 5, 1), (7, 960, 5, 1)]  # MobileNetV3
    layers += [(28, 240, 5, 1), (14, 672, 5, 1), (14, 672, 5, 2)]  # EfficientNet-B0
    return [
        Case(replace(convolution(side, channels, channels, window, stride), groups=channels))
        for side, channels, window, stride in layers
    ]


def passes(fusion: str) -> list[Case]:
    types = ("577x2064:a=s32", "579x2085:c=u8", "581x2099:a=s32:c=s8")
    return cases(*(f"{text}:{fusion}" for text in ("577x2118", "578x2057", "128x3072", *types)))


def ahead(avx2: float, vnni: float) -> list[Target]:
    return [Target("fastest", avx2, vnni)]


def product_suites(beyond_caches: int) -> list[Suite]:
    large = AMD + ENCODERS + OTHER_LAYERS
    plain = (
        "577x2064x2064",
        "1024x1024x1024",
        "197x3072x768",
        "128x768x768",
        "64x256x256",
        "16x2048x2048",
        "4x1024x4096",
        "1x2048x2048",
    )
    # Tokens, and the width of a head: BERT, ViT, BERT-large, Llama, and one step of decoding.
    heads = ((128, 128, 64), (197, 197, 64), (384, 384, 64), (512, 512, 128), (1, 1024, 128))
    return [
        Suite(
            "layers",
            "Large layers, scale + bias",
            [Case(Work(*shape)) for shape in large],
            [
                *ahead(1.0, 1.05),
                Target("fastest", 1.1, None, "bell"),
                Target("dot", None, 0.93),
                Target("one_thread", 1.85, 1.85),
            ],
            data=BOTH_DATA,
        ),
        Suite(
            "gelu",
            "Large layers, gelu_tanh + clip",
            [Case(Work(*shape, "gelu")) for shape in large],
            ahead(1.2, 1.15),
            WITHOUT_MKL,
        ),
        Suite(
            "marian",
            "Marian's 96 layers, total time",
            [Case(parse_work(text), calls=calls) for text, calls in MARIAN.items()],
            ahead(1.1, 1.6),
            data=BOTH_DATA,
            is_total=True,
        ),
        Suite(
            "small",
            "m = 1..16, n and k 2048..4096",
            [
                Case(Work(m, n, k))
                for n, k in ((2048, 2048), (4096, 2560), (4096, 4096))
                for m in (1, 2, 4, 6, 8, 16)
            ],
            ahead(1.1, 1.25),
            WITHOUT_MKL,
        ),
        Suite(
            "vocabulary",
            "m = 1..16 onto a vocabulary",
            [Case(Work(m, n, k)) for n, k in VOCABULARIES for m in (1, 4, 16)],
            ahead(1.1, 1.25),
            WITHOUT_MKL,
        ),
        Suite(
            "stream",
            "m = 1, weights beyond the caches",
            [Case(Work(1, beyond_caches // k, k)) for k in (4096, 16384)],
            [Target("read", 0.95, 0.95)],
            WITHOUT_MKL,
        ),
        Suite(
            "plain",
            "B not packed, in either order, s32 out",
            cases(
                *(f"{s}:bare:plain{order}:c=s32" for order in ("", ":by_columns") for s in plain)
            ),
            ahead(1.1, 1.15),
        ),
        Suite(
            "thin",
            "Few columns or a short K",
            cases(
                *(f"1000x{n}x512" for n in (1, 2, 10, 32, 48, 64)),
                "4096x1x1024",
                "128x1x256",
                *(f"2000x{n}x{k}" for n in (64, 1000) for k in (16, 27, 64)),
                "197x197x64",
                "197x64x197",
            ),
            ahead(1.05, 1.25),
            WITHOUT_MKL,
        ),
        Suite(
            "attention",
            "Attention heads, B not packed, s32 out",
            cases(
                *(
                    f"{m}x{tokens}x{width}:bare:plain:by_columns:c=s32"
                    for m, tokens, width in heads
                ),
                *(f"{m}x{width}x{tokens}:bare:plain:c=s32" for m, tokens, width in heads),
            ),
            ahead(1.05, 1.25),
        ),
    ]


def other_suites() -> list[Suite]:
    convolutions = (
        ("resnet", "ResNet-50 convolutions", resnet50(), ahead(1.2, 1.15)),
        ("convolutions", "Other models' convolutions", other_convolutions(), ahead(1.2, 1.15)),
        ("resnext", "Convolutions in groups", convolutions_in_groups(), ahead(1.2, 1.15)),
        ("depthwise", "Depthwise convolutions, 3 x 3 and 5 x 5", depthwise(), ahead(1.25, 1.25)),
    )
    return [
        Suite(
            "pass-gelu",
            "Elementwise, gelu_tanh + clip",
            passes("gelu"),
            [Target("onednn", 5.0, 1.5)],
            PASS_PEERS,
        ),
        Suite(
            "pass",
            "Elementwise, scale + bias",
            passes("bias"),
            [Target("memcpy", 0.8, 0.85)],
            PASS_PEERS,
        ),
        *(Suite(*fields, CONVOLUTION_PEERS) for fields in convolutions),
    ]


def evenness_suites() -> list[Suite]:
    """gemm8 against itself, where a small change of the work should change the rate little."""
    within_a_tenth = [Target("baseline", 0.9, 0.9, each_case=True)]
    unsigned = [
        Work(577, 2064, 2064),
        Work(128, 768, 768),
        Work(8, 1536, 256),
        Work(1, 2048, 2048),
    ]
    strided = cases(
        "256x2048x2048",
        "128x1024x4096",
        "8x4096x4096",
        "256x2048x2048:plain",
        "4x2048x2048:plain",
    )
    base = Work(512, 1024, 1024)
    sides = (32, 64, 96, 128, 192, 256, 512)
    return [
        Suite(
            "signs",
            "s8 x u8 and s8 x s8",
            [Case(replace(w, a_type="s8", b_type=b), w) for w in unsigned for b in ("u8", "s8")],
            [Target("baseline", 0.95, 0.95)],
            peers=(),
            baseline="u8 x s8",
        ),
        Suite(
            "sweep",
            "m = 1..64, n = k = 1024",
            [
                Case(Work(m, 1024, 1024), Work(m - 1, 1024, 1024) if m > 1 else None)
                for m in range(1, 65)
            ],
            within_a_tenth,
            ONEDNN,
            baseline="one row fewer",
        ),
        Suite(
            "strides",
            "Power-of-two strides",
            [Case(case.work, replace(case.work, padding=64)) for case in strided],
            within_a_tenth,
            peers=(),
            baseline="strides 64 longer",
        ),
        Suite(
            "tenfold",
            "Ten times m, n or k",
            [
                Case(work, base)
                for work in (
                    replace(base, m=5120),
                    replace(base, n=10240),
                    replace(base, k=10240),
                )
            ],
            within_a_tenth,
            peers=(),
            baseline="512x1024x1024",
        ),
        Suite(
            "threads",
            "Small products",
            [Case(Work(m, side, side)) for side in sides for m in (1, side)],
            # Where the second thread is left out the ratio is 1, give or take the noise.
            [Target("one_thread", 0.97, 0.97, each_case=True)],
            ONEDNN,
        ),
    ]


def all_suites(l3_bytes: int) -> dict[str, Suite]:
    beyond_caches = max(4 * l3_bytes, 128 << 20)
    suites = product_suites(beyond_caches) + grouped_suites(beyond_caches)
    suites += other_suites() + evenness_suites()
    return {suite.name: suite for suite in suites}
