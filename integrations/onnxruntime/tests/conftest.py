from importlib.util import find_spec

import pytest

if find_spec("onnx") and find_spec("onnxruntime"):
    pytest.register_assert_rewrite("provider_checks")
else:
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(autouse=True)
def same_data_in_any_order():
    import numpy as np
    from provider_checks import rng

    rng.bit_generator.state = np.random.PCG64(0).state
