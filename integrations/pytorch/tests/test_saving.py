"""The state of a quantized model: saved, loaded, copied and freed."""

import copy
import gc
import io
import pickle

import pytest
import safetensors.torch
import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef

from gemm8.torch import quantize
from models import FAMILIES, deaf_to_outliers, language_model, logits, mlp, with_outliers

pytestmark = pytest.mark.torch


def through_torch_save(state):
    file = io.BytesIO()
    torch.save(state, file)
    file.seek(0)
    return torch.load(file, weights_only=True)


def through_safetensors(state):
    return safetensors.torch.load(safetensors.torch.save(state))


def misaligned(state):
    return {name: torch.cat([value[:1], value])[1:] for name, value in state.items()}


@pytest.mark.parametrize("carry", [through_torch_save, through_safetensors, misaligned])
@pytest.mark.parametrize("target", ["copied into", "assigned", "meta"])
def test_the_state_comes_back_with_its_smoothing(carry, target):
    x = with_outliers()
    saved = quantize(deaf_to_outliers(), samples=[x])
    assert "0.input_scale" in saved.state_dict()
    with torch.device("meta" if target == "meta" else "cpu"):
        model = quantize(mlp())
    if target != "meta":
        assert not torch.equal(model(x), saved(x))
    model.load_state_dict(carry(saved.state_dict()), assign=target != "copied into")
    assert torch.equal(model(x), saved(x))
    assert model[0].packed.data_ptr() % 64 == 0


def test_a_plain_state_ends_the_smoothing():
    x, saved = with_outliers(), quantize(mlp())
    model = quantize(deaf_to_outliers(), samples=[x])
    model.load_state_dict(saved.state_dict())
    assert torch.equal(model(x), saved(x))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_language_model_in_a_safetensors_file(family, tmp_path):
    saved, model = quantize(language_model(family)), quantize(language_model(family))
    safetensors.torch.save_model(saved, tmp_path / "model.safetensors")
    safetensors.torch.load_model(model, tmp_path / "model.safetensors")
    assert torch.equal(logits(model), logits(saved))


def test_save_pretrained(tmp_path):
    saved = quantize(language_model("gpt2"))
    saved.save_pretrained(tmp_path)
    with torch.device("meta"):
        model = quantize(language_model("gpt2"))
    model.load_state_dict(safetensors.torch.load_file(tmp_path / "model.safetensors"), assign=True)
    assert torch.equal(logits(model), logits(saved))


def test_tied_layers_are_saved_once_and_stay_tied(tmp_path):
    def tied():
        model = nn.Sequential(nn.Linear(256, 256), nn.Linear(256, 256))
        model[1].weight = model[0].weight
        return quantize(model)

    saved, model, x, path = tied(), tied(), torch.randn(256), tmp_path / "tied.safetensors"
    safetensors.torch.save_model(saved, path)
    safetensors.torch.load_model(model, path)
    assert path.stat().st_size < 1.1 * 256 * 256
    assert model[0].packed is model[1].packed and torch.equal(model(x), saved(x))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_outlives_the_model(duplicate):
    model, x = quantize(mlp()), torch.randn(64)
    expected, other = model(x), duplicate(model)
    model[0].packed.zero_()
    del model
    assert torch.equal(other(x), expected)


def test_weights_that_move_to_shared_memory():
    model, x = quantize(mlp()), torch.randn(64)
    expected = model(x)
    assert torch.equal(model.share_memory()(x), expected)


def test_the_buffer_is_the_only_copy_and_goes_with_the_model():
    model, x = mlp(), torch.randn(64)
    floats = StorageWeakRef(model[0].weight.untyped_storage())
    before = quantize(model)(x)
    assert floats.expired()
    model[0].packed.numpy()[1024:2048] = 0  # behind PyTorch's back, so nothing is opened again
    assert not torch.equal(model(x), before)
    packed = StorageWeakRef(model[0].packed.untyped_storage())
    del model
    gc.collect()
    assert packed.expired()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda image: image[:-64], "bytes"),
        (lambda image: image.index_fill(0, torch.arange(1024, 1088), 1), "checksum"),
        (lambda image: image.float(), "uint8"),
        (lambda image: quantize(mlp(95))[0].packed, "maps 64 features to 95"),
    ],
)
def test_bad_weights_are_refused_and_the_layer_stays(damage, message):
    model, x = quantize(mlp()), torch.randn(64)
    expected, state = model(x), model.state_dict()
    state["0.packed"] = damage(state["0.packed"])
    with pytest.raises(RuntimeError, match=f"0.packed: .*{message}"):
        model.load_state_dict(state)
    assert torch.equal(model(x), expected)
