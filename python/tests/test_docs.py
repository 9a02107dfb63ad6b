from pathlib import Path

import pytest


def test_the_examples_in_the_manual_run(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec("".join(block.split("```")[0] for block in page.split("```python")[1:]), {})
    assert (tmp_path / "layer.gemm8").exists()
