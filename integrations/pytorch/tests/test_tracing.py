"""torch.compile, torch.export and the older tracers."""

import pytest
import torch
from torch import nn

from gemm8.torch import quantize
from models import TOKENS, deaf_to_outliers, error, language_model, logits, mlp, with_outliers

pytestmark = pytest.mark.torch


def products(graph):
    return sum("gemm8.linear" in str(node.target) for node in graph.nodes)


@pytest.mark.parametrize("has_bias", [False, True])
def test_the_operators_pass_opcheck(has_bias):
    layer = quantize(nn.Linear(64, 40, bias=has_bias))
    with torch.enable_grad():
        x = torch.randn(64, 3).T.requires_grad_()
        torch.library.opcheck(torch.ops.gemm8.linear, (x, layer.packed, layer.bias, 40))
    torch.library.opcheck(torch.ops.gemm8.dequantize, (layer.packed, 64, 40, torch.half))


def test_inductor_compiles_one_graph_that_sees_new_weights():
    # Two layers in a row leave Inductor no loop of its own to build, which takes half a minute.
    model, other = (quantize(nn.Sequential(nn.Linear(64, 96), nn.Linear(96, 8))) for _ in range(2))
    compiled = torch.compile(model, fullgraph=True, dynamic=True)
    for x in torch.randn(5, 64), torch.randn(9, 64):
        assert torch.equal(compiled(x), model(x))
    model.load_state_dict(other.state_dict())
    assert torch.equal(compiled(x), other(x))


@pytest.mark.parametrize("family", ["gpt2", "t5"])
@pytest.mark.parametrize("records_gradients", [False, True])
def test_a_language_model_is_one_graph(family, records_gradients):
    model = quantize(language_model(family))
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    with torch.set_grad_enabled(records_gradients):
        y = logits(compiled)
    assert error(y, logits(model)) < 0.005


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_is_saved_and_takes_any_batch(strict, tmp_path):
    x = with_outliers()
    model = quantize(deaf_to_outliers(), samples=[x])
    shapes = [{0: torch.export.Dim("rows")}]
    program = torch.export.export(model, (x,), dynamic_shapes=shapes, strict=strict)
    assert products(program.graph) == 2
    torch.export.save(program, tmp_path / "model.pt2")
    assert torch.equal(torch.export.load(tmp_path / "model.pt2").module()(x[:7]), model(x[:7]))


def test_gpt2_is_exported():
    model = quantize(language_model("gpt2"))
    program = torch.export.export(model, (TOKENS,))
    assert products(program.graph) == 5
    assert torch.equal(program.module()(TOKENS).logits, logits(model))


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no torch.jit.trace")
@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
def test_a_trace_does_not_keep_the_examples_result():
    model, x = quantize(mlp()), torch.randn(3, 64)
    assert torch.equal(torch.jit.trace(model, torch.zeros(3, 64))(x), model(x))


def test_fx_traces_a_layer():
    model, x = quantize(mlp()), torch.randn(3, 64)
    assert torch.equal(torch.fx.symbolic_trace(model)(x), model(x))


def test_the_operator_refuses_another_shape():
    with pytest.raises(ValueError, match="map 64 features to 96, not 64 to 97"):
        torch.ops.gemm8.linear(torch.ones(64), quantize(mlp())[0].packed, None, 97)


def test_asking_for_the_type_of_a_weight_leaves_only_dead_code():
    model = quantize(language_model("t5"))
    program = torch.export.export(model, (TOKENS,), {"decoder_input_ids": TOKENS})
    program.graph.eliminate_dead_code()
    assert not any("dequantize" in str(node.target) for node in program.graph.nodes)
    assert torch.equal(program.module()(TOKENS, decoder_input_ids=TOKENS).logits, logits(model))


@pytest.mark.parametrize("records_gradients", [False, True])
def test_vmap_gives_the_rows_of_the_batch(records_gradients):
    model, x = quantize(nn.Linear(64, 40)), torch.randn(3, 64)
    with torch.set_grad_enabled(records_gradients):
        assert torch.equal(torch.vmap(model)(x), model(x))
