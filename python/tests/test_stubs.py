"""The hand-written stub against the compiled module. mypy's stubtest cannot read nanobind's."""

import ast
from pathlib import Path

import gemm8
from gemm8 import _core


def parameter_counts(definitions):
    return {
        node.name: len(node.args.posonlyargs + node.args.args)
        for node in definitions
        if isinstance(node, ast.FunctionDef)
    }


def compiled_counts(owner):
    # An argument's type may be no Python expression, so only the names are counted.
    signatures = {
        name: member.__nb_signature__[0][0]
        for name, member in vars(owner).items()
        if hasattr(member, "__nb_signature__")
    }
    return {name: text.count(": ") + ("(self" in text) for name, text in signatures.items()}


def test_the_stub_has_each_function_with_its_parameters():
    stub = ast.parse((Path(gemm8.__file__).parent / "_core.pyi").read_text()).body
    (packed,) = [node for node in stub if getattr(node, "name", "") == "Packed"]
    assert parameter_counts(stub) == compiled_counts(_core)
    assert parameter_counts(packed.body) == compiled_counts(_core.Packed)
