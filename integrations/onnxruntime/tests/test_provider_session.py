"""Loading the plug-in, its options, its threads and its errors."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization

import gemm8.onnxruntime
from graph_builder import GraphBuilder
from provider_checks import (
    check,
    dynamic_product,
    floats,
    nodes_of,
    on_gemm8,
    on_host,
    session_options,
)

K = 256


@pytest.fixture(scope="module")
def model():
    g = GraphBuilder()
    x = g.input("x", None)
    return g.model(g.Add(g.Gelu(dynamic_product(g, x, K, K)), x))


def test_an_ordinary_session_from_a_file_with_external_weights(model, tmp_path):
    path, copy = tmp_path / "a model.onnx", onnx.load_from_string(model.SerializeToString())
    onnx.save(copy, path, save_as_external_data=True)
    session = gemm8.onnxruntime.session(path)
    assert type(session) is onnxruntime.InferenceSession
    assert session.get_providers() == ["gemm8", "CPUExecutionProvider"]
    feed = {"x": floats(5, K)}
    assert np.array_equal(session.run(None, feed), check(model, feed).run(None, feed))


def test_what_the_hosts_quantizer_and_optimizer_write(tmp_path):
    g = GraphBuilder(opset=17)
    model = g.model(g.Relu(g.Add(g.MatMul(g.input("x", [2, "m", K]), floats(K, 48)), floats(48))))
    onnx.save(onnx.shape_inference.infer_shapes(model), tmp_path / "float.onnx")
    quantization.quantize_dynamic(tmp_path / "float.onnx", tmp_path / "dynamic.onnx")
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    onnxruntime.InferenceSession(tmp_path / "dynamic.onnx", options)
    for name, op in [("dynamic", "MatMulInteger"), ("optimized", "DynamicQuantizeMatMul")]:
        session = check(onnx.load(tmp_path / f"{name}.onnx"), {"x": floats(2, 5, K)})
        assert nodes_of(session, "gemm8")[op] == 1


def test_products_in_the_branches_of_an_if():
    g = GraphBuilder()
    x, branches = g.input("x", [5, K]), {}
    for name in ("then_branch", "else_branch"):
        start = len(g.graph.node)
        result = onnx.ValueInfoProto(name=g.Add(dynamic_product(g, x, K, K), x))
        branches[name] = onnx.helper.make_graph(g.graph.node[start:], name, [], [result])
        del g.graph.node[start:]
    model = g.model(g.If(g.input("first", [], bool), **branches))
    feeds = [{"x": floats(5, K), "first": np.array(first)} for first in (True, False)]
    assert nodes_of(check(model, *feeds, left=["If"]), "gemm8")["MatMulInteger"] == 2


def test_threads_and_concurrent_runs_change_no_byte(model):
    feeds = [{"x": floats(m, K)} for m in (1, 7, 300, 1000)] * 4
    alone, shared = on_gemm8(model), on_gemm8(model, threads=3)
    threads_before = len(os.listdir("/proc/self/task"))
    expected = [alone.run(None, feed) for feed in feeds]
    assert np.array_equal(shared.run(None, feeds[3]), expected[3])
    assert len(os.listdir("/proc/self/task")) == threads_before
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda feed: shared.run(None, feed), feeds)
        assert all(map(np.array_equal, found, expected))


@pytest.mark.parametrize("threads", [0, 1, 3])
def test_gemm8_is_given_as_many_threads_as_the_host_has(tmp_path, threads):
    g = GraphBuilder()
    onnx.save(g.model(dynamic_product(g, g.input("x", None), 1024, 1024)), tmp_path / "model.onnx")
    program = f"""import os, numpy, onnxruntime, gemm8
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = {threads}
onnxruntime.InferenceSession("model.onnx")  # it starts any thread that is not of a pool
before = set(os.listdir("/proc/self/task"))
session = gemm8.onnxruntime.session("model.onnx", options)
session.run(None, {{"x": numpy.ones((1024, 1024), "float32")}})
print(len(set(os.listdir("/proc/self/task")) - before) + 1)"""
    environment = {**os.environ, "GEMM8_VERBOSE": "1", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", program]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    pool, used = int(run.stdout), int(re.findall(rb"threads=(\d+)", run.stderr)[-1])
    assert pool == (threads or pool) and min(pool, 8) <= used <= pool


def test_options_that_have_a_provider_are_refused(model):
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(onnxruntime.get_ep_devices()[:1], {})
    with pytest.raises(ValueError, match="already have a provider"):
        gemm8.onnxruntime.session(model.SerializeToString(), options)


@pytest.mark.skipif(onnxruntime.__version__ < "1.32", reason="this host changes its options")
def test_options_can_be_used_again(model):
    options = session_options()
    for _ in range(2):
        assert nodes_of(gemm8.onnxruntime.session(model.SerializeToString(), options), "gemm8")
    host = onnxruntime.InferenceSession(model.SerializeToString(), options)
    assert not nodes_of(host, "gemm8")


@pytest.mark.parametrize(("isa", "is_taken"), [("avx2", True), ("portable", False)])
def test_a_cap_on_the_isa(model, tmp_path, isa, is_taken):
    """AVX2 gives the same bytes. The portable kernel is slower than the host, so it is not used."""
    x = floats(33, K)
    onnx.save(model, tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", x)
    program = """import gemm8, numpy
session = gemm8.onnxruntime.session("model.onnx")
numpy.save("y.npy", session.run(None, {"x": numpy.load("x.npy")}))"""
    environment = {**os.environ, "GEMM8_MAX_ISA": isa}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    host = onnxruntime.InferenceSession(model.SerializeToString())
    ours, theirs = (session.run(None, {"x": x}) for session in (on_gemm8(model), host))
    assert not np.array_equal(ours, theirs)
    assert np.array_equal(np.load(tmp_path / "y.npy"), ours if is_taken else theirs)


def test_no_rows(model):
    assert on_gemm8(model).run(None, {"x": floats(2, 0, K)})[0].shape == (2, 0, K)


def test_an_input_of_the_wrong_shape(model):
    session, feed = on_gemm8(model), {"x": floats(4, K)}
    with pytest.raises(Exception, match=r"shape \[2, 128\] does not fit weights for 256 columns"):
        session.run(None, {"x": floats(2, 128)})
    np.testing.assert_allclose(session.run(None, feed), on_host(model).run(None, feed), atol=1e-5)


def test_operands_that_do_not_broadcast():
    g = GraphBuilder()
    model = g.model(g.Add(dynamic_product(g, g.input("x", None), K, 8), g.input("r", None)))
    with pytest.raises(Exception, match=r"the shapes \[4, 8\] and \[3, 8\] do not broadcast"):
        on_gemm8(model).run(None, {"x": floats(4, K), "r": floats(3, 8)})


@pytest.mark.parametrize("threads", ["two", "-1", "2.5", "1025"])
def test_a_bad_option(model, threads):
    gemm8.onnxruntime.register()
    options = onnxruntime.SessionOptions()
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == "gemm8"]
    with pytest.raises(Exception, match=f"ep.gemm8.threads is '{threads}'; it must be a whole"):
        options.add_provider_for_devices(devices, {"threads": threads})
        onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)


def test_a_package_without_the_plug_in_says_why(monkeypatch, tmp_path):
    monkeypatch.setattr(gemm8.onnxruntime, "__file__", str(tmp_path / "onnxruntime.py"))
    with pytest.raises(RuntimeError, match=r"headers .* could not be had"):
        gemm8.onnxruntime.library_path()


def test_the_examples_in_the_manual_run(model, tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "onnxruntime.md").read_text()
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "model.onnx")
    names = {"inputs": {"x": floats(5, K)}}
    exec("".join(block.split("```")[0] for block in page.split("```python")[1:]), names)
    assert np.array_equal(names["outputs"], on_gemm8(model).run(None, names["inputs"]))
    assert names["taken"]["MatMulInteger"] == 1


def test_a_cpp_program_loads_the_same_library(model, tmp_path):
    headers = os.environ.get("GEMM8_ONNXRUNTIME_INCLUDE_DIR")
    if not headers:
        pytest.skip("GEMM8_ONNXRUNTIME_INCLUDE_DIR does not name ONNX Runtime's headers")
    (host,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    (tmp_path / "libonnxruntime.so.1").symlink_to(host)
    source, program = Path(__file__).parents[1] / "example.cpp", tmp_path / "example"
    flags = ["-std=c++17", f"-I{headers}", f"-Wl,-rpath,{tmp_path}"]
    subprocess.run(["c++", source, host, *flags, "-o", program], check=True)
    onnx.save(model, tmp_path / "model.onnx")
    x = floats(5, K)
    command = [program, gemm8.onnxruntime.library_path(), tmp_path / "model.onnx", str(K)]
    found = subprocess.check_output(command, input=x.tobytes())
    assert found == on_gemm8(model).run(None, {"x": x})[0].tobytes()


@pytest.mark.parametrize("fault", ["missing", "empty", "truncated", "not a model"])
def test_a_bad_file_gets_the_hosts_error(model, tmp_path, fault):
    path, whole = tmp_path / "model.onnx", model.SerializeToString()
    if fault != "missing":
        path.write_bytes({"empty": b"", "truncated": whole[:5000]}.get(fault, b"version 1\n"))
    with pytest.raises(Exception, match=r"doesn't exist|have a graph|No graph|parsing failed"):
        gemm8.onnxruntime.session(path)
