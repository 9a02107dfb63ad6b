"""Which layers are replaced, and what they compute."""

import copy
import subprocess
import sys

import pytest
import torch
from torch import nn

import gemm8
from gemm8.torch import quantize
from models import FAMILIES, TOKENS, error, language_model, logits, mlp, on_gemm8

pytestmark = pytest.mark.torch


@pytest.fixture
def no_dequantizing(monkeypatch):
    monkeypatch.delattr(gemm8.Packed, "dequantize")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("rows", [(), (1,), (37,), (2, 3, 5)])
def test_a_layer_gives_the_bytes_of_gemm8_linear(dtype, rows):
    layer, x = nn.Linear(70, 33, dtype=dtype), torch.randn(*rows, 140, dtype=dtype)[..., ::2]
    y = quantize(layer)(x)
    assert torch.equal(y, gemm8.Linear(layer.weight, layer.bias)(x))
    assert error(y, layer(x)) < 0.02


def test_no_rows():
    assert quantize(mlp())(torch.empty(2, 0, 64)).shape == (2, 0, 40)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_language_model(family, no_dequantizing):
    model = language_model(family)
    linear = [n for n, m in model.named_modules() if type(m).__name__ in ("Linear", "Conv1D")]
    expected, embedding = logits(model), model.get_input_embeddings().weight.clone()
    assert quantize(model) is model
    assert on_gemm8(model) == linear
    assert 0 < error(logits(model), expected) < 0.04
    assert torch.equal(model.get_input_embeddings().weight, embedding)


def test_generation_with_a_cache_picks_the_same_tokens():
    model = quantize(language_model("gpt2"))
    runs = [model.generate(TOKENS, max_new_tokens=4, use_cache=use) for use in (True, False)]
    assert torch.equal(*runs)


@pytest.mark.parametrize("padded", [False, True])
def test_pytorchs_encoder_calls_its_layers(padded, no_dequantizing):
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(64, 2, 96, batch_first=True), 2).eval()
    x = torch.randn(2, 5, 64)
    mask = torch.arange(5) >= torch.tensor([[5], [3]]) if padded else None
    expected = model(x, src_key_padding_mask=mask)
    quantize(model, samples=[{"src": x, "src_key_padding_mask": mask}])
    assert on_gemm8(model) == [f"layers.{i}.linear{j}" for i in (0, 1) for j in (1, 2)]
    assert 1e-4 < error(model(x, src_key_padding_mask=mask)[:, :3], expected[:, :3]) < 0.01


def test_tied_layers_share_their_weights_and_keep_their_biases():
    model = nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 64))
    model[1].weight = model[0].weight
    model.append(model[0])
    x = torch.randn(9, 64)
    expected = model(x)
    quantize(model)
    assert model[0].packed is model[1].packed and model[2] is model[0]
    assert error(model(x), expected) < 0.02


@pytest.mark.parametrize(
    ("skip", "left"),
    [
        (["0"], ["1.0", "1.2"]),
        ("1.2", ["0.0", "0.2", "1.0"]),
        (["*.0", "0.2"], ["1.2"]),
    ],
)
def test_skip(skip, left):
    assert on_gemm8(quantize(nn.ModuleList([mlp(), mlp()]), skip=skip)) == left


def test_a_second_call_takes_what_the_first_skipped():
    model = quantize(mlp(), skip=["2"])
    first = model[0]
    assert on_gemm8(quantize(model)) == ["0", "2"] and model[0] is first


class Doubling(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


def hooked():
    layer = nn.Linear(4, 4)
    layer.register_forward_hook(lambda *_: None)
    return layer


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: Doubling(4, 4), "forward"),
        (hooked, "hooks"),
        (lambda: nn.Linear(4, 4).double(), "float64"),
        (lambda: nn.utils.parametrizations.weight_norm(nn.Linear(4, 4)), "parametrized"),
    ],
)
def test_a_layer_that_would_lose_something_stays(make, reason):
    model = nn.Sequential(nn.Linear(4, 4), make())
    with pytest.warns(UserWarning, match=f"layer '1' stays as it is: .*{reason}"):
        assert on_gemm8(quantize(model)) == ["0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bits": 3}, "bits is 3"),
        ({"group_size": 7}, "group_size is 7"),
        ({"skip": ["head"]}, "'head', which names no module"),
        ({"skip": ["2"]}, r"try '\*.2'"),
        ({"smoothing": 2}, "smoothing is 2"),
        ({"samples": []}, "samples is empty"),
        ({"samples": torch.full((1, 64), torch.inf)}, "infinity to layer '0.0'"),
    ],
)
def test_a_bad_argument_leaves_the_model(arguments, message):
    model = nn.Sequential(mlp())
    with pytest.raises(ValueError, match=message):
        quantize(model, **arguments)
    assert on_gemm8(quantize(model)) == ["0.0", "0.2"]


def test_a_weight_that_is_nan_is_named():
    model = mlp()
    model[2].weight[1, 2] = torch.nan
    with pytest.raises(ValueError, match=r"^layer '2': .*NaN"):
        quantize(model)
    assert on_gemm8(model) == []


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_row_that_is_not_finite_gives_nan_and_spares_the_others(value):
    model, x = quantize(mlp()), torch.randn(3, 64)
    clean = model(x)
    x[1, 5] = value
    y = model(x)
    assert y[1].isnan().all() and torch.equal(y[::2], clean[::2])


def test_a_bad_input_is_named():
    model = quantize(mlp())
    with pytest.raises(ValueError, match="must end in 64"):
        model(torch.randn(2, 63))
    with pytest.raises(TypeError, match="float64"):
        model(torch.randn(2, 64).double())


def test_a_call_takes_pytorchs_thread_count(monkeypatch):
    model, seen = quantize(mlp()), []
    call = gemm8.Linear.__call__

    def spy(layer, x, **options):
        seen.append(options["threads"])
        return call(layer, x, **options)

    monkeypatch.setattr(gemm8.Linear, "__call__", spy)
    before = torch.get_num_threads()
    for count in (3, 1, before):
        torch.set_num_threads(count)
        model(torch.randn(64))
    assert seen == [3, 3, 1, 1, before, before]


def test_weight_is_the_old_one_rounded_and_is_read_only():
    model = language_model("gpt2")
    old = copy.deepcopy(model)
    for name in on_gemm8(quantize(model, samples=[TOKENS])):
        weight = model.get_submodule(name).weight
        assert error(weight, old.get_submodule(name).weight) < 0.01
    with pytest.raises(RuntimeError, match="read-only"):
        weight.zero_()
    with pytest.raises(AttributeError, match="read-only"):
        model.tie_weights()


def test_a_model_changes_its_float_type():
    model, x = quantize(mlp()), torch.randn(5, 64)
    expected = model(x).bfloat16()
    model.to(torch.bfloat16)
    assert model[0].weight.dtype == torch.bfloat16
    assert error(model(x.bfloat16()), expected) < 0.02


def test_gradients_are_those_of_the_rounded_weights():
    layer, x = quantize(nn.Linear(64, 40)), torch.randn(2, 3, 64, requires_grad=True)
    upstream = torch.randn(2, 3, 40)
    with torch.enable_grad():
        y = layer(x)
        y.backward(upstream)
    assert torch.equal(y, layer(x))
    torch.testing.assert_close(x.grad, upstream @ layer.weight)
    torch.testing.assert_close(layer.bias.grad, upstream.sum((0, 1)))


@pytest.mark.parametrize("records_gradients", [False, True])
def test_a_model_without_weights_says_so(records_gradients):
    with torch.device("meta"):
        model = quantize(mlp())
    with torch.set_grad_enabled(records_gradients), pytest.raises(RuntimeError, match=r"on .*meta"):
        model(torch.randn(64))


def test_inference_mode():
    model, x = mlp(), torch.randn(5, 64)
    expected = quantize(copy.deepcopy(model))(x)
    with torch.inference_mode():
        assert torch.equal(quantize(model)(x), expected)


def test_gemm8_imports_pytorch_only_when_asked():
    code = "import sys, gemm8; assert 'torch' not in sys.modules; gemm8.torch.quantize"
    subprocess.run([sys.executable, "-c", code], check=True)
