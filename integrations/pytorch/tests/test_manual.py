from pathlib import Path

import pytest

pytestmark = pytest.mark.torch


def test_the_examples_in_the_manual_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "pytorch.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec("".join(block.split("```")[0] for block in page.split("```python")[1:]), {})
    assert (tmp_path / "model.safetensors").exists()
