from pathlib import Path
from typing import Any

import numpy as np
import pytest

import gemm8
import minilm


@pytest.fixture(scope="module")
def folder() -> Path:
    try:
        found = minilm.find_model(minilm.MODEL)
    except OSError as error:
        pytest.skip(f"{minilm.MODEL} cannot be downloaded: {error}")
    return found


def test_embeddings_are_close_to_the_float_model(folder: Path) -> None:
    assert minilm.main(["--model", str(folder)]) == 0


def test_embeddings_carry_meaning(folder: Path) -> None:
    encoder = minilm.Encoder(folder, gemm8.Linear)
    assert len(encoder.layers) == 36
    embeddings = encoder.embed(minilm.SENTENCES)
    similarity = embeddings @ embeddings.T - np.eye(len(embeddings))
    assert list(similarity.argmax(axis=1)[:4]) == [1, 0, 3, 2]


def test_the_float_model_is_that_of_transformers(folder: Path, torch: Any) -> None:
    transformers = pytest.importorskip("transformers", reason="transformers is not installed")
    model = transformers.AutoModel.from_pretrained(folder)
    encoder = minilm.Encoder(folder, minilm.float_linear)
    for sentence, embedding in zip(minilm.SENTENCES, encoder.embed(minilm.SENTENCES), strict=True):
        tokens = torch.tensor([encoder.tokenizer.encode(sentence).ids])
        mean = model(tokens).last_hidden_state[0].mean(dim=0).detach()
        np.testing.assert_allclose(embedding, (mean / mean.norm()).numpy(), atol=1e-5)
