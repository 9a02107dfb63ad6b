from collections.abc import Iterator
from importlib.util import find_spec

import pytest

if not (find_spec("torch") and find_spec("transformers")):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(autouse=True)
def seeded_inference() -> Iterator[None]:
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    with torch.no_grad():
        yield
