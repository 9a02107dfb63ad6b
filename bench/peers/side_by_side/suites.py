"""The shapes that are timed, and the speed that each group of them should reach."""

from dataclasses import replace

from .work import Case, Suite, Target, Work, parse_work

ONEDNN = ("onednn", "onednn_1x1")
# Where MKL would take most of the run's time: on AMD's CPUs it is far behind.
WITHOUT_MKL = (*ONEDNN, "onnxruntime")

# AMD's benchmark file for elementwise operations, read as products with n = k.
AMD_SIDES = (2057, 2064, 2067, 2080, 2085, 2096, 2099, 2112, 2118)
AMD = [(6, 2064, 2064)] + [
    (m, side, side) for m in (577, 578, 579, 581) for side in AMD_SIDES if (m, side) != (577, 2057)
]
# The attention projection and both feed-forward layers of BERT-base, ViT-B/16 and BERT-large.
ENCODERS = [
    (tokens, n, k)
    for tokens, width in ((128, 768), (197, 768), (384, 1024))
    for n, k in ((width, width), (4 * width, width), (width, 4 * width))
]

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


def mobilenet_depthwise() -> list[Case]:
    layers = [(112, 32, 1), (112, 64, 2), (7, 1024, 1)]
    layers[2:2] = [(side, 7168 // side, stride) for side in (56, 28, 14) for stride in (1, 2)]
    return [
        Case(replace(convolution(side, channels, channels, 3, stride), groups=channels))
        for side, channels, stride in layers
    ]


def passes(fusion: str) -> list[Case]:
    types = ("577x2064:a=s32", "579x2085:c=u8", "581x2099:a=s32:c=s8")
    return cases(*(f"{text}:{fusion}" for text in ("577x2118", "578x2057", "128x3072", *types)))


def table_suites(l3_bytes: int) -> list[Suite]:
    beyond_caches = max(4 * l3_bytes, 128 << 20)
    plain = (
        "577x2064x2064",
        "1024x1024x1024",
        "197x3072x768",
        "128x768x768",
        "64x256x256",
        "16x2048x2048",
        "1x2048x2048",
        "1x2048x2048:by_columns",
        "128x768x768:by_columns",
    )
    return [
        Suite(
            "layers",
            "Large layers, scale + bias",
            [Case(Work(*shape)) for shape in AMD + ENCODERS],
            [
                Target("onednn", 1.0, 1.05),
                Target("dot", None, 0.85),
                Target("one_thread", 1.85, 1.85),
            ],
        ),
        Suite(
            "gelu",
            "Large layers, gelu_tanh + clip",
            [Case(Work(*shape, "gelu")) for shape in AMD + ENCODERS],
            [Target("onednn", 1.15, 1.15)],
            peers=WITHOUT_MKL,
        ),
        Suite(
            "marian",
            "Marian's 96 layers, total time",
            [Case(parse_work(text), calls=calls) for text, calls in MARIAN.items()],
            [Target("onednn", 1.5, 1.5, "bell")],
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
            [
                Target("onednn", 1.5, None, "bell"),
                Target("onnxruntime", 1.0, None, "bell"),
                Target("fastest", None, 1.1, "bell"),
            ],
            peers=WITHOUT_MKL,
        ),
        Suite(
            "stream",
            "m = 1, weights beyond the caches",
            [Case(Work(1, beyond_caches // k, k)) for k in (4096, 16384)],
            [Target("read", 0.85, 0.85)],
            peers=WITHOUT_MKL,
        ),
        Suite(
            "plain",
            "B not packed, s32 out",
            cases(*(f"{s}:bare:plain:c=s32" for s in plain)),
            [Target("onednn", 0.95, 1.0)],
        ),
        Suite(
            "thin",
            "Few columns or a short K",
            cases(
                *(f"1000x{n}x512" for n in (1, 10, 32, 48, 64)),
                *(f"2000x{n}x{k}" for n in (64, 1000) for k in (16, 27, 64)),
                "197x197x64",
                "197x64x197",
            ),
            [],
            peers=WITHOUT_MKL,
        ),
        Suite(
            "pass-gelu",
            "Elementwise, gelu_tanh + clip",
            passes("gelu"),
            [Target("onednn", 5.0, 1.5)],
            ONEDNN,
        ),
        Suite(
            "pass",
            "Elementwise, scale + bias",
            passes("bias"),
            [Target("memcpy", 1 / 1.5, 1 / 1.5)],
            ONEDNN,
        ),
        Suite(
            "resnet",
            "ResNet-50 convolutions",
            resnet50(),
            [Target("onednn", 0.85, 0.85)],
            ONEDNN,
        ),
        Suite(
            "depthwise",
            "MobileNet depthwise convolutions",
            mobilenet_depthwise(),
            [Target("onednn", 0.7, 0.7)],
            ONEDNN,
        ),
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
    return {suite.name: suite for suite in table_suites(l3_bytes) + evenness_suites()}
