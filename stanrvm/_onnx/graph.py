"""Arithmetic on tensors that records itself as an ONNX graph.

Every number is a double, and so is every truth value. A tensor's last axis is its columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support.arrays import Array
from .._support.extras import require
from .._support.version import __version__

_OPSETS, _IR_VERSION = {"": 18, "ai.onnx.ml": 4}, 9
#: The first that can take text apart. Only a model with dates asks for it.
_OPSET_FOR_TEXT = 20


class Graph:
    def __init__(self, taken: Sequence[str]) -> None:
        """Start an empty graph. No value of its own gets a name that is `taken`."""
        self.onnx = require("onnx", "to_onnx()")
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.constants: dict[tuple[Any, ...], Any] = {}
        self.prefix = "_"
        while any(name.startswith(self.prefix) for name in taken):
            self.prefix += "_"

    def input(self, name: str, *, is_text: bool) -> "Tensor":
        """Declare an input, which is given as (row, 1) and returned as (row, 1, 1).

        It gets one more row, of a missing value, since some operators fail on none.
        """
        kinds = self.onnx.TensorProto
        kind = kinds.STRING if is_text else kinds.DOUBLE
        self.inputs.append(self.onnx.helper.make_tensor_value_info(name, kind, ["rows", 1]))
        spare = self.constant([[""]], object) if is_text else self.constant([[np.nan]])
        return self("Concat", Tensor(self, name), spare, axis=0).reshaped(-1, 1, 1)

    def constant(self, value: Any, dtype: type = float) -> "Tensor":
        if isinstance(value, Tensor):
            return value
        array: Array = np.asarray(value, dtype)
        content = repr(array.tolist()) if dtype is object else array.tobytes()
        if (key := (dtype, array.shape, content)) not in self.constants:
            name = f"{self.prefix}c{len(self.constants)}"
            self.constants[key] = self.onnx.numpy_helper.from_array(array, name)
        return Tensor(self, self.constants[key].name)

    def text(self, value: str) -> "Tensor":
        return self.constant([value], object)

    def whole(self, value: Any) -> "Tensor":
        return self.constant(value, np.int64)

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> "Tensor":
        names, result = [self.constant(operand).name for operand in operands], self.prefix
        result += str(len(self.nodes))
        self.nodes.append(self.onnx.helper.make_node(operator, names, [result], **attributes))
        return Tensor(self, result)

    def truth(self, operator: str, *operands: Any) -> "Tensor":
        return self("Cast", self(operator, *operands), to=self.onnx.TensorProto.DOUBLE)

    def joined(self, parts: Sequence["Tensor"]) -> "Tensor":
        return parts[0] if len(parts) == 1 else self("Concat", *parts, axis=-1)

    def serialised(
        self, result: "Tensor", name: str, width: int, notes: dict[str, str]
    ) -> bytes:
        helper = self.onnx.helper
        output = helper.make_tensor_value_info(
            name, self.onnx.TensorProto.DOUBLE, ["rows", width]
        )
        given_rows = result.reshaped(-1, width).apply(
            "Slice", self.whole([0]), self.whole([-1])
        )
        nodes = [helper.make_node("Identity", [given_rows.name], [name])]
        used = set(nodes[0].input)
        for node in reversed(self.nodes):
            if node.output[0] in used:
                nodes.append(node)
                used.update(node.input)
        for node in nodes:  # onnxruntime names the nodes that it fuses after these.
            node.name = node.output[0]
        constants = [constant for constant in self.constants.values() if constant.name in used]
        splits_text = any(node.op_type == "StringSplit" for node in nodes)
        opsets = _OPSETS | ({"": _OPSET_FOR_TEXT} if splits_text else {})
        model = helper.make_model(
            helper.make_graph(nodes[::-1], "stanrvm", self.inputs, [output], constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
            ir_version=_IR_VERSION,
            producer_name="stanrvm",
            producer_version=__version__,
        )
        helper.set_model_props(model, notes)
        return bytes(model.SerializeToString())


@dataclass(frozen=True, eq=False)
class Tensor:
    graph: Graph
    name: str
    __array_ufunc__ = None  # An array then leaves arithmetic with a tensor to the tensor.

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph(operator, self, *others, **attributes)

    def __add__(self, other: Any) -> "Tensor":
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.apply("Sub", other)

    def __rsub__(self, other: Any) -> "Tensor":
        return self.graph("Sub", other, self)

    def __mul__(self, other: Any) -> "Tensor":
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.apply("Div", other)

    def __rtruediv__(self, other: Any) -> "Tensor":
        return self.graph("Div", other, self)

    def __matmul__(self, matrix: Array) -> "Tensor":
        return self.apply("MatMul", matrix)

    def __neg__(self) -> "Tensor":
        return self.apply("Neg")

    __radd__, __rmul__ = __add__, __mul__

    def take(self, positions: Any, axis: int = -1) -> "Tensor":
        return self.apply("Gather", self.graph.whole(np.atleast_1d(positions)), axis=axis)

    def reshaped(self, *shape: int) -> "Tensor":
        """A size of 0 keeps that axis's own."""
        return self.apply("Reshape", self.graph.whole(shape))

    def sum(self, axis: int = -1) -> "Tensor":
        return self.apply("ReduceSum", self.graph.whole([axis]))

    def mean(self, axis: int) -> "Tensor":
        return self.apply("ReduceMean", self.graph.whole([axis]))

    def median(self, size: int) -> "Tensor":
        """The median over the second axis, which has this size."""
        graph = self.graph
        largest, positions = (f"{graph.prefix}{len(graph.nodes)}{end}" for end in "vi")
        operands = [self.name, graph.whole([size // 2 + 1]).name]
        node = graph.onnx.helper.make_node("TopK", operands, [largest, positions], axis=1)
        graph.nodes.append(node)
        return Tensor(graph, largest).take([(size - 1) // 2, size // 2], 1).mean(1)

    def pieces(self, separator: str) -> "Tensor":
        """Text cut at each separator, along a new last axis."""
        graph = self.graph
        parts, counts = (f"{graph.prefix}{len(graph.nodes)}{end}" for end in "pc")
        make = graph.onnx.helper.make_node
        graph.nodes.append(
            make("StringSplit", [self.name], [parts, counts], delimiter=separator)
        )
        return Tensor(graph, parts)

    def is_nan(self) -> "Tensor":
        return self.graph.truth("IsNaN", self)

    def clip(self, low: Any, high: Any) -> "Tensor":
        return self.apply("Max", low).apply("Min", high)

    def where(self, yes: Any, no: Any) -> "Tensor":
        """Take `yes` where this tensor is not 0, and `no` elsewhere."""
        return self.graph("Where", self.apply("Equal", 0), no, yes)

    def asinh(self) -> "Tensor":
        size = self.apply("Abs")
        return self.apply("Sign") * (size + (size * size + 1).apply("Sqrt")).apply("Log")

    def cos(self) -> "Tensor":
        return (self + np.pi / 2).apply("Sin")

    def bounded_exp(self) -> "Tensor":
        return self.apply("Min", 300).apply("Exp")

    def expit(self) -> "Tensor":
        return 1 / (1 + (-self).clip(-700, 700).apply("Exp"))

    def position_in(self, keys: Sequence[Any]) -> "Tensor":
        """Each value's position among some distinct strings or numbers; -1 if it is none of
        them.
        """
        onnx, is_text = self.graph.onnx, isinstance(keys[0], str)
        tensor = onnx.numpy_helper.from_array
        found = (self if is_text else self + 0.0).apply(
            "LabelEncoder",
            domain="ai.onnx.ml",
            keys_tensor=tensor(np.array(keys, object if is_text else float)),
            values_tensor=tensor(np.arange(len(keys), dtype=np.int64)),
            default_tensor=tensor(np.array([-1], np.int64)),
        )
        return found.apply("Cast", to=onnx.TensorProto.DOUBLE)

    def looked_up(self, table: Array) -> "Tensor":
        """The table's entries at these positions. As in Python, -1 is the last."""
        return self.graph(
            "Gather", table, self.apply("Cast", to=self.graph.onnx.TensorProto.INT64)
        )
