"""The report of errors, and smoothing."""

import copy

import pytest
import torch
from torch import nn

from gemm8.torch import quantize, report
from models import TOKENS, deaf_to_outliers, error, language_model, mlp, with_outliers

pytestmark = pytest.mark.torch


@pytest.mark.parametrize("smoothing", [0, 0.5])
def test_the_report_gives_the_error_that_each_layer_then_has(smoothing):
    model, samples = deaf_to_outliers(), [with_outliers(5), (with_outliers(20),)]
    rows = report(model, iter(samples), smoothing=smoothing)
    quantized = quantize(copy.deepcopy(model), samples=iter(samples), smoothing=smoothing)
    x = torch.cat([samples[0], *samples[1]])
    for i, inputs in (0, x), (2, model[:2](x)):
        expected = error(quantized[i](inputs), model[i](inputs))
        assert rows[str(i)].error == pytest.approx(expected, rel=1e-3)
    assert rows["0"].smoothed == (smoothing > 0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_smoothing_helps_on_inputs_that_it_has_not_seen(dtype):
    model, x = deaf_to_outliers().to(dtype), with_outliers().to(dtype)
    plain = quantize(copy.deepcopy(model))
    smoothed = quantize(copy.deepcopy(model), samples=with_outliers().to(dtype))
    assert error(smoothed(x), model(x)) < error(plain(x), model(x)) / 4


def test_a_layer_that_gains_nothing_is_not_smoothed():
    assert quantize(mlp(), samples=torch.randn(200, 64))[0].input_scale is None


def test_a_feature_that_the_samples_leave_at_zero_still_counts():
    model, sample, x = deaf_to_outliers(), with_outliers(), with_outliers()
    sample[:, 10:20] = 0
    expected = model(x)
    assert quantize(model, samples=sample)[0].input_scale is not None
    assert error(model(x), expected) < 0.02


def test_a_report_leaves_the_model_as_it_was():
    model = nn.Sequential(mlp(), nn.BatchNorm1d(40))
    model[0].eval()
    before = copy.deepcopy(model.state_dict())
    report(model, torch.randn(8, 64))
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert model.training and not model[0].training


def test_the_table_has_every_layer_and_the_worst_first():
    model = language_model("gpt2")
    model.spare = nn.Linear(4, 4)
    rows = report(model, {"input_ids": TOKENS}, skip=["lm_head"])
    assert (rows["lm_head"].note, rows["spare"].note) == ("skipped", "no sample reaches it")
    names = [line.split()[0] for line in str(rows).splitlines()[1:]]
    errors = [rows[name].error for name in names[:4]]
    assert len(names) == 6 and errors == sorted(errors, reverse=True) and errors[-1] > 0


def test_a_quantized_model_has_nothing_to_compare():
    with pytest.raises(ValueError, match=r"before quantize\(\)"):
        report(quantize(mlp()), torch.randn(64))
