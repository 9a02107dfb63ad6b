"""Writes ONNX graphs as expressions, for the benchmark and the tests."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx

Shape = Sequence[int | str] | None


class GraphBuilder:
    """`g.Add(x, array)` adds a node and returns its output's name. Arrays become constants."""

    def __init__(self, opset: int = 21) -> None:
        self.opset = opset
        self.graph = onnx.GraphProto(name="graph")

    def __getattr__(self, op: str) -> Callable[..., Any]:
        def add(*inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
            name = f"{op}_{len(self.graph.node)}"
            names = [f"{name}_{index}" for index in range(outputs)]
            domain = "" if onnx.defs.has(op) or op.startswith("Simplified") else "com.microsoft"
            arguments = [self._name(value) for value in inputs]
            node = onnx.helper.make_node(op, arguments, names, name, domain=domain, **attributes)
            self.graph.node.append(node)
            return names[0] if outputs == 1 else names

        return add

    def _name(self, value: Any) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        name = f"constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return name

    def input(self, name: str, shape: Shape, dtype: Any = np.float32) -> str:
        element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.graph.input.append(onnx.helper.make_tensor_value_info(name, element, shape))
        return name

    def model(self, *outputs: str) -> Any:
        self.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
        opsets = [("", self.opset), ("com.microsoft", 1)]
        imports = [onnx.helper.make_opsetid(*opset) for opset in opsets]
        return onnx.helper.make_model(self.graph, opset_imports=imports, ir_version=10)
