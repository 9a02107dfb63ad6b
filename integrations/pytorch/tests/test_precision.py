"""Weights of fewer bits, and scales for groups of input features."""

import copy

import pytest
import torch
from torch import nn

import gemm8
from gemm8.torch import quantize, report
from models import FAMILIES, error, language_model, logits, mlp

pytestmark = pytest.mark.torch


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("bits", "group_size"), [(8, 32), (4, None), (4, 128), (2, 16)])
def test_each_weight_is_within_a_step_and_the_layer_uses_it(bits, group_size, dtype):
    old, x = nn.Linear(200, 50, dtype=dtype), torch.randn(2, 7, 200, dtype=dtype)
    layer = quantize(old, bits, group_size)
    packed = gemm8.Packed.borrow(layer.packed)
    assert (packed.bits, packed.group_size) == (bits, group_size or 32)
    step = 2 * old.weight.abs().max() / (2**bits - 1)
    assert (torch.from_numpy(packed.dequantize()).T - old.weight).abs().max() < step
    assert error(layer(x), nn.functional.linear(x, layer.weight, layer.bias)) < 0.015


def test_four_bits_take_less_room():
    layer = nn.Linear(512, 256)
    assert len(quantize(layer, 4, 128).packed) < 0.6 * len(quantize(layer).packed)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_language_model(family):
    model = language_model(family)
    expected = logits(model)
    assert error(logits(quantize(model, bits=4)), expected) < 0.25


def test_the_saved_state_decides_the_bits():
    saved, model, x = quantize(mlp(), bits=4), quantize(mlp()), torch.randn(3, 64)
    assert not torch.equal(model(x), saved(x))
    model.load_state_dict(saved.state_dict())
    assert torch.equal(model(x), saved(x))
    assert torch.equal(torch.export.export(model, (x,)).module()(x), saved(x))


def test_nan_is_passed_on_and_a_weight_that_is_nan_is_refused():
    model, x = mlp(), torch.randn(2, 64)
    x[0, 40] = torch.nan
    y = quantize(copy.deepcopy(model), bits=4)(x)
    assert y[0].isnan().all() and y[1].isfinite().all()
    model[0].weight[3, 3] = torch.nan
    with pytest.raises(ValueError, match=r"^layer '0': .*NaN"):
        quantize(model, bits=4)


def test_the_report_follows_the_bits():
    layer, x = nn.Linear(64, 40), torch.randn(9, 64)
    expected = error(quantize(layer, 4, 16)(x), layer(x))
    assert report(layer, x, 4, 16)[""].plain_error == pytest.approx(expected, rel=1e-3)
