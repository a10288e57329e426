"""Random short graphs over symbolic inputs. Many are valid for only some sizes, or for none."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

SYMBOLS = ("a", "b", "c")
ENDLESS = 2**63 - 1
STEPS = []


def step(*ranks):
    """Register a way to go on from a float tensor of one of these ranks (default: 1 to 4)."""

    def register(function):
        STEPS.append((function, ranks or (1, 2, 3, 4)))
        return function

    return register


class Chain:
    def __init__(self, random, prefix="v"):
        self.random, self.prefix = random, prefix
        self.nodes, self.inputs = [], []
        self.tensors = []  # (name, rank) of the float tensors so far

    def model(self):
        for _ in range(self.random.randint(1, 2)):
            shape = [
                self.pick(*SYMBOLS, *SYMBOLS, 1, 2, 4) for _ in range(self.random.randint(1, 4))
            ]
            self.inputs.append(
                helper.make_tensor_value_info(f"x{len(self.inputs)}", TensorProto.FLOAT, shape)
            )
            self.tensors.append((self.inputs[-1].name, len(shape)))
        for _ in range(self.random.randint(1, 3)):
            name, rank = self.tensors[-1]
            if options := [function for function, ranks in STEPS if rank in ranks]:
                self.tensors.append(self.pick(*options)(self, name, rank))
        kept = [
            n for n in self.nodes if n.op_type != "Constant" and "Sequence" not in n.op_type[-8:]
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for n in kept for name in n.output]
        graph = helper.make_graph(self.nodes, "g", self.inputs, outputs)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])

    def pick(self, *options):
        return self.random.choice(options)

    def axis(self, rank):
        return self.random.randrange(-rank, rank)

    def add(self, op_type, *inputs, outputs=1, **attributes):
        names = [f"{self.prefix}{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op_type, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def constant(self, values, dtype=np.int64):
        return self.add("Constant", value=numpy_helper.from_array(np.array(values, dtype)))

    def dim(self, name=None, axis=None):
        """One size of a tensor, as a vector of one."""
        if name is None:
            name, rank = self.pick(*[tensor for tensor in self.tensors if tensor[1]])
            axis = self.axis(rank)
        return self.add("Gather", self.add("Shape", name), self.constant([axis]))

    def number(self, depth=2):
        """An integer computed from sizes, as exporters compute them."""
        kind = self.random.randrange(9 if depth else 3)
        if kind == 0:
            return self.constant([self.pick(-3, -1, 0, 1, 2, 3, 5)])
        if kind <= 2:
            return self.dim()
        first = self.number(depth - 1)
        if kind <= 4:
            return self.add(
                self.pick("Add", "Sub", "Mul", "Min", "Max"), first, self.number(depth - 1)
            )
        if kind == 5:
            return self.add(self.pick("Div", "Mod"), first, self.constant([self.pick(2, 3, 4, -2)]))
        if kind == 6:
            return self.add(self.pick("Neg", "Abs"), first)
        if kind == 7:
            flag = self.add(self.pick("Equal", "Less", "GreaterOrEqual"), first, self.number(0))
            return self.add("Where", flag, self.number(0), first)
        real = self.add("Cast", first, to=TensorProto.FLOAT)
        real = self.add(
            self.pick("Mul", "Div", "Add"),
            real,
            self.constant([self.pick(0.5, 3, 1.5, 0.7)], np.float32),
        )
        return self.add(
            "Cast", self.add(self.pick("Floor", "Ceil", "Identity"), real), to=TensorProto.INT64
        )

    def vector(self, *parts):
        return self.add("Concat", *parts, axis=0)

    def scalar(self, vector):
        return self.add("Squeeze", vector, self.constant([0]))

    def subgraph(self, inputs, build):
        inner = Chain(
            self.random, f"{self.prefix}{len(self.nodes)}{self.random.randrange(1 << 30)}s"
        )
        inner.tensors = list(self.tensors)
        outputs = [helper.make_empty_tensor_value_info(name) for name in build(inner)]
        return helper.make_graph(inner.nodes, "inner", inputs, outputs)

    def window(self, count):
        kernel = [self.pick(1, 2, 3) for _ in range(count)]
        attributes = {"strides": [self.pick(1, 2, 3) for _ in kernel]}
        if mode := self.pick(None, None, "SAME_UPPER", "SAME_LOWER", "VALID"):
            return kernel, attributes | {"auto_pad": mode}
        pads = [self.random.randrange(size) for size in kernel * 2]
        return kernel, attributes | {
            "pads": pads,
            "dilations": [self.pick(1, 1, 2) for _ in kernel],
        }


@step()
def slice_(g, x, rank):
    def edge():
        return g.pick(g.number, g.number, lambda: g.constant([g.pick(ENDLESS, -ENDLESS)]))()

    return g.add(
        "Slice",
        x,
        edge(),
        edge(),
        g.constant([g.axis(rank)]),
        g.constant([g.pick(1, 1, 2, -1, -2)]),
    ), rank


@step()
def reshape(g, x, rank):
    parts = [
        g.pick(lambda: g.dim(x, g.axis(rank)), g.number, lambda: g.constant([g.pick(0, 1, 2)]))()
        for _ in range(g.pick(1, 2, 3))
    ]
    if g.pick(True, True, False):
        parts[g.random.randrange(len(parts))] = g.constant([-1])
    return g.add("Reshape", x, g.vector(*parts), allowzero=g.pick(0, 0, 1)), len(parts)


@step()
def elementwise(g, x, rank):
    other, its_rank = g.pick(*g.tensors)
    return g.add(g.pick("Add", "Max"), x, other), max(rank, its_rank)


@step()
def concat(g, x, rank):
    other = g.pick(*[name for name, its_rank in g.tensors if its_rank == rank])
    return g.add("Concat", x, other, axis=g.axis(rank)), rank


@step()
def matmul(g, x, rank):
    other, its_rank = g.pick(*[tensor for tensor in g.tensors if tensor[1]])
    return g.add("MatMul", x, other), max(rank, its_rank) - (rank == 1) - (its_rank == 1) + (
        rank == its_rank == 1
    )


@step(2, 3)
def einsum(g, x, rank):
    equation, result = g.pick(
        ("...i,...i->...", rank - 1), ("...ij,...kj->...ik", rank), ("...ij,...ji", rank - 2)
    )
    return g.add("Einsum", x, x, equation=equation), result


@step()
def transpose(g, x, rank):
    return g.add("Transpose", x, perm=g.random.sample(range(rank), rank)), rank


@step()
def flatten(g, x, rank):
    return g.add("Flatten", x, axis=g.random.randint(-rank, rank)), 2


@step()
def squeeze(g, x, rank):
    if g.pick(True, False):
        return g.add("Squeeze", x, g.constant([g.axis(rank)])), rank - 1
    return g.add("Unsqueeze", x, g.constant([g.axis(rank + 1)])), rank + 1


@step()
def expand(g, x, rank):
    parts = [g.pick(g.number, lambda: g.constant([1]))() for _ in range(g.pick(1, 2, 3))]
    return g.add("Expand", x, g.vector(*parts)), max(rank, len(parts))


@step(1, 2)
def tile(g, x, rank):
    return g.add("Tile", x, g.vector(*(g.number(1) for _ in range(rank)))), rank


@step()
def pad(g, x, rank):
    return g.add(
        "Pad",
        x,
        g.vector(g.number(1), g.number(1)),
        "",
        g.constant([g.axis(rank)]),
        mode=g.pick("constant", "edge"),
    ), rank


@step()
def split(g, x, rank):
    axis = g.axis(rank)
    if g.pick(True, False):
        return g.add("Split", x, outputs=3, axis=axis, num_outputs=3)[g.pick(0, 2)], rank
    first = g.number(1)
    sizes = g.vector(first, g.pick(g.add("Sub", g.dim(x, axis), first), g.number(1)))
    return g.add("Split", x, sizes, outputs=2, axis=axis)[1], rank


@step()
def gather(g, x, rank):
    if g.pick(True, False):
        return g.add("Gather", x, g.number(1), axis=g.axis(rank)), rank
    positions = g.add(
        "Range", g.scalar(g.number(1)), g.scalar(g.number(1)), g.constant(g.pick(1, 1, 2, -1))
    )
    return g.add("Gather", x, positions, axis=g.axis(rank)), rank


@step()
def top_k(g, x, rank):
    return g.add("TopK", x, g.number(1), outputs=2, axis=g.axis(rank))[0], rank


@step()
def reduction(g, x, rank):
    keep = g.pick(0, 1)
    return g.add("ReduceSum", x, g.constant([g.axis(rank)]), keepdims=keep), rank - 1 + keep


@step()
def non_zero(g, x, _rank):
    found = g.add("NonZero", g.add("Relu", x))
    return g.add("GatherND", x, g.add("Transpose", found)), 1


@step()
def fill(g, _x, _rank):
    return g.add("ConstantOfShape", g.vector(g.number(), g.number())), 2


@step()
def resize(g, x, rank):
    if g.pick(True, False):
        scales = [g.pick(1, 2, 0.5, 1.5, 1 / 3, 0.7) for _ in range(rank)]
        return g.add("Resize", x, "", g.constant(scales, np.float32)), rank
    return g.add("Resize", x, "", "", g.vector(*(g.number(1) for _ in range(rank)))), rank


@step(3, 4)
def convolve(g, x, rank):
    kernel, attributes = g.window(rank - 2)
    channels, transposed = g.pick(1, 2, 4), g.pick(True, False)
    weight = g.constant(
        np.ones([channels, 2, *kernel] if transposed else [2, channels, *kernel]), np.float32
    )
    return g.add("ConvTranspose" if transposed else "Conv", x, weight, **attributes), rank


@step(3, 4)
def pool(g, x, rank):
    kernel, attributes = g.window(rank - 2)
    ceil_mode = g.pick(0, 1) if "pads" in attributes else 0
    return g.add(
        g.pick("MaxPool", "AveragePool"), x, kernel_shape=kernel, ceil_mode=ceil_mode, **attributes
    ), rank


@step(4)
def blocks(g, x, rank):
    return g.add(g.pick("DepthToSpace", "SpaceToDepth"), x, blocksize=2), rank


@step(1, 2, 3)
def fourier(g, x, rank):
    signal = g.add("Unsqueeze", x, g.constant([-1]))
    length = g.pick("", g.scalar(g.number(1)))
    return g.add(
        "DFT", signal, length, g.constant(g.random.randrange(rank)), onesided=g.pick(0, 1)
    ), rank + 1


@step(1, 2, 3)
def sequence(g, x, rank):
    pieces = g.add("SplitToSequence", x, *g.pick((), (g.constant(2),)), axis=g.axis(rank))
    if g.pick(True, False):
        return g.add("SequenceAt", pieces, g.scalar(g.number(1))), rank
    stack = g.pick(0, 1)
    return g.add(
        "Identity", g.add("ConcatFromSequence", pieces, axis=g.axis(rank), new_axis=stack)
    ), rank + stack


def _same_rank(g, x, rank):
    return g.pick(slice_, concat, pad, transpose, gather, top_k)(g, x, rank)[0]


@step(1, 2, 3)
def branch(g, x, rank):
    flag = g.add(g.pick("Equal", "Greater"), g.number(1), g.number(0))
    first, second = (g.subgraph([], lambda inner: [_same_rank(inner, x, rank)]) for _ in range(2))
    return g.add("If", flag, then_branch=first, else_branch=second), rank


@step(1, 2)
def loop(g, x, rank):
    tag = f"{g.prefix}{len(g.nodes)}"
    kinds = (
        ("i", TensorProto.INT64, []),
        ("go", TensorProto.BOOL, []),
        ("s", TensorProto.FLOAT, None),
    )
    inputs = [
        helper.make_tensor_value_info(tag + name, dtype, shape) for name, dtype, shape in kinds
    ]

    def body(inner):
        return [inner.add("Identity", tag + "go"), _same_rank(inner, tag + "s", rank)]

    trips = g.scalar(g.add("Min", g.number(1), g.constant([3])))
    return g.add("Loop", trips, g.constant(True, bool), x, body=g.subgraph(inputs, body)), rank
