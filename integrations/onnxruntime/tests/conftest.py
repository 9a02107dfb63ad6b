from importlib.util import find_spec

import pytest

if find_spec("onnx") and find_spec("onnxruntime"):
    pytest.register_assert_rewrite("provider_checks")
else:
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(autouse=True)
def plug_in_and_fixed_data():
    import numpy as np

    import gemm8.onnxruntime
    from provider_checks import rng

    try:
        gemm8.onnxruntime.library_path()
    except RuntimeError:
        pytest.skip("the package was built without ONNX Runtime's headers")
    rng.bit_generator.state = np.random.PCG64(0).state
