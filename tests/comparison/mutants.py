"""Small edits that may change what a model computes, and rewrites that must not."""

import random
from collections import Counter

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper

import onnxdoctor
from tests.comparison.oracle import Oracle
from tests.diff.edits import graphs_in

KINDRED = [
    ("Add", "Sub", "Mul", "Max"),
    ("Relu", "Tanh", "Sigmoid", "Abs", "Softsign"),
    ("Greater", "Less", "GreaterOrEqual"),
    ("ReduceMean", "ReduceMax", "ReduceMin"),
    ("ArgMax", "ArgMin"),
    ("Sin", "Cos"),
    ("And", "Or"),
    ("Softmax", "LogSoftmax"),
]


class Mutant:
    """A copy of a model, and one node of any of its graphs. An edit may raise IndexError."""

    def __init__(self, model, chance):
        self.model, self.chance = onnx.ModelProto(), chance
        self.model.CopyFrom(model)
        graphs = [g for root in (self.model.graph, *self.model.functions) for g in graphs_in(root)]
        self.graph = chance.choice([graph for graph in graphs if graph.node])
        self.index = chance.randrange(len(self.graph.node))
        self.node = self.graph.node[self.index]
        self._tensors = {t.name: t for g in graphs for t in getattr(g, "initializer", ())}
        constants = (n for g in graphs for n in g.node if n.op_type == "Constant")
        self._tensors |= {
            n.output[0]: n.attribute[0].t for n in constants if n.attribute[0].t.data_type
        }

    def constant(self):
        tensor = self._tensors[
            self.chance.choice([n for n in self.node.input if n in self._tensors])
        ]
        array = numpy_helper.to_array(tensor).copy()
        flat, at = array.reshape(-1), self.chance.randrange(array.size or 1)
        if array.dtype.kind == "f":
            factor = self.chance.choice([1.02, 1.2, 0.5, -1, 10])
            place = self.chance.choice([slice(None), slice(at, at + 1)])
            with np.errstate(over="ignore"):
                flat[place] = np.where(flat[place] == 0, factor - 1, flat[place] * factor)
        elif array.dtype.kind in "iu" and flat[at] < np.iinfo(array.dtype).max:
            flat[at] += 1
        else:
            raise IndexError
        tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))

    def attribute(self):
        kinds = AttributeProto.INT, AttributeProto.FLOAT, AttributeProto.INTS, AttributeProto.FLOATS
        settings = [a for a in self.node.attribute if a.type in kinds and not a.ref_attr_name]
        setting = self.chance.choice([a for a in settings if a.name != "to"])
        if setting.type == AttributeProto.INT:
            setting.i += self.chance.choice([1, -1])
        elif setting.type == AttributeProto.FLOAT:
            setting.f = setting.f * self.chance.choice([1.1, 2, 100]) or 0.1
        else:
            entries = setting.ints or setting.floats
            entries[self.chance.choice(range(len(entries)))] += 1

    def operand(self):
        earlier = [name for node in self.graph.node[: self.index] for name in node.output]
        at = self.chance.choice(range(len(self.node.input)))
        self.node.input[at] = self.chance.choice(earlier[-8:])

    def order(self):
        self.node.input[0], self.node.input[1] = self.node.input[1], self.node.input[0]

    def operator(self):
        group = self.chance.choice([group for group in KINDRED if self.node.op_type in group])
        self.node.op_type = self.chance.choice([op for op in group if op != self.node.op_type])

    def bypass(self):
        self._replace(("Identity", 0))

    def _replace(self, *steps):
        """Each step is an operator with its operands: an input's position, `...` for the result
        of the step before, or a number, which gets the type of the first input."""
        node, nodes, last = self.node, [], None
        if len(node.output) != 1:
            raise IndexError

        def add(operator, *inputs, **settings):
            name = f"{node.output[0]}_{len(nodes)}"
            nodes.append(helper.make_node(operator, inputs, [name], **settings))
            return name

        def named(operand):
            if isinstance(operand, float):
                return add("Constant", value=numpy_helper.from_array(np.float32(operand)))
            return last if operand is ... else node.input[operand]

        for operator, *operands in steps:
            if operator is None:  # the node itself
                last = add(node.op_type, *node.input, domain=node.domain)
                nodes[-1].attribute.extend(node.attribute)
            else:
                last = add(operator, *map(named, operands))
        nodes[-1].output[0] = node.output[0]
        del self.graph.node[self.index]
        for offset, new in enumerate(nodes):
            self.graph.node.insert(self.index + offset, new)

    def rewrite(self):
        """The same function on real numbers. One that does not fit the types does not load."""
        self._replace(*self.chance.choice(EQUIVALENTS.get(self.node.op_type) or ROUND_TRIPS))


ROUND_TRIPS = [
    [(None,), ("Identity", ...)],
    [(None,), ("Neg", ...), ("Neg", ...)],
    [(None,), ("Div", ..., 3.0), ("Mul", ..., 3.0)],
]
EQUIVALENTS = {
    "Add": [[("Add", 1, 0)], [("Neg", 1), ("Sub", 0, ...)], [("Sum", 0, 1)]],
    "Sub": [[("Neg", 1), ("Add", 0, ...)], [("Sub", 1, 0), ("Neg", ...)]],
    "Mul": [[("Mul", 1, 0)], [("Div", 0, 7.0), ("Mul", ..., 1), ("Mul", ..., 7.0)]],
    "Div": [[("Reciprocal", 1), ("Mul", 0, ...)]],
    "MatMul": [[("Mul", 0, 0.3), ("MatMul", ..., 1), ("Div", ..., 0.3)]],
    "Relu": [[("Max", 0, 0.0)], [("Abs", 0), ("Add", ..., 0), ("Mul", ..., 0.5)]],
    "Sigmoid": [[("Neg", 0), ("Exp", ...), ("Add", ..., 1.0), ("Reciprocal", ...)]],
    "Sqrt": [[("Pow", 0, 0.5)]],
    "Greater": [[("Less", 1, 0)]],
}
EDITS = ("constant", "attribute", "operand", "order", "operator", "bypass")


def verdict(model, other):
    result = onnxdoctor.diff(model, other, run=True, fail_on="outputs", threads=1)
    has_failed = not all(side.ok for side in result.models)
    if has_failed or any(output.match is False for output in result.outputs.values()):
        return "differs"
    return "match" if result.ok else "no evidence"


def trial(model, seed, count, inputs=200):
    """Yields the kind of each mutant, what `diff --run` says of it, and the mutant.

    `count` edits change a result, as `inputs` sets of inputs show. Half as many rewrites do not.
    """
    oracle, chance, found = Oracle(model, seed, inputs), random.Random(seed), Counter()
    wanted, seen = {"edit": count, "rewrite": count // 2}, {model.SerializeToString()}
    assert len(oracle.cases) >= inputs // 10, "too few inputs fit the model"
    for _ in range(60 * count):
        kind = chance.choice([kind for kind in wanted if found[kind] < wanted[kind]] or [None])
        if kind is None:
            return
        mutant = Mutant(model, chance)
        try:
            getattr(mutant, chance.choice(EDITS) if kind == "edit" else kind)()
        except IndexError:
            continue
        content = mutant.model.SerializeToString()
        # Rounding may tip a quantised value, so a rewrite need only run to count.
        is_changed = None if content in seen else oracle.is_changed(mutant.model)
        seen.add(content)
        if is_changed if kind == "edit" else is_changed is not None:
            found[kind] += 1
            yield kind, verdict(model, mutant.model), mutant.model


WRONG = {("edit", "match"), ("rewrite", "differs")}
