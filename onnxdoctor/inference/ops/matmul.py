"""Matrix products."""

from __future__ import annotations

import re

from onnxdoctor.inference.call import Call
from onnxdoctor.inference.describe import show
from onnxdoctor.inference.facts import Shape, Tensor, product, shaped
from onnxdoctor.inference.faults import Fault
from onnxdoctor.inference.registry import op
from onnxdoctor.inference.rules.shapes.einsum import EINSUM
from onnxdoctor.inference.rules.shapes.matmul import MATMUL
from onnxdoctor.inference.sized import Sized, no_products
from onnxdoctor.inference.traits import MULTIPLIES
from onnxdoctor.support.wording import plural
from onnxdoctor.symbolic import Dim, broadcast


def contract(node: Call, a: Tensor, a_axis: int, b: Tensor, b_axis: int) -> None:
    left, right = a.dims[a_axis], b.dims[b_axis]
    if node.same(left, right) is None:
        flipped = b.rank >= 2 and left in b.dims[-2:]
        raise node.fault(
            MATMUL,
            f"cannot multiply: the inner sizes are {show(left)} and {show(right)}",
            f"{node.name(b)} would fit if it were transposed"
            if flipped
            else f"the columns of {node.name(a)} must be as many as the rows of {node.name(b)}",
            (a, [a_axis]),
            (b, [b_axis]),
        )


def product_shape(node: Call, a: Tensor, b: Tensor) -> Shape:
    node.rank(a, least=1)
    node.rank(b, least=1)
    contract(node, a, -1, b, -2 if b.rank > 1 else -1)
    columns = b.dims[-1:] if b.rank > 1 else ()
    return (*node.broadcast(a, b, skip=2), *a.dims[-2:-1], *columns)


def product_macs(node: Sized, b: int = 1) -> Dim:
    """Each element of the result takes a column of the operand `b`."""
    dims, flags = node.operand(b).dims, node.attributes
    if len(dims) == 1 or flags.get("transB"):
        return node.result.size * dims[-1]
    return node.result.size * dims[0 if flags.get("transBatchB") else -2]


def row_macs(node: Sized) -> Dim:
    """Each element of the result takes a row of the first operand."""
    return node.result.size * node.operand(0).dims[-1]


@op("MatMul", thorough=True, traits=MULTIPLIES, macs=product_macs)
def matmul(node: Call, a: Tensor, b: Tensor) -> Tensor:
    return shaped(*product_shape(node, a, b))


@op("Gemm", thorough=True, traits=MULTIPLIES, macs=product_macs)
def gemm(node: Call, a: Tensor, b: Tensor, c: Tensor | None, *, transA: int, transB: int) -> Tensor:
    if node.version >= 29:  # from which A may have any rank
        node.rank(a, least=1)
    dims = a.dims if node.version >= 29 else node.unpack(a, 2)
    inner = len(dims) - 1 - bool(transA and len(dims) > 1)
    shape = (*dims[:inner], *dims[inner + 1 :], node.unpack(b, 2)[not transB])
    if a.shape is not None and b.shape is not None:
        contract(node, a, inner, b, int(bool(transB)))
    if "broadcast" in node.schema.attributes and not node.attributes.get("broadcast"):
        node.expect(
            MATMUL, c, "the product's shape before opset 7, unless `broadcast` is 1", *shape
        )
    node.broadcast_onto(c, shape, "the product", MATMUL)
    return shaped(*shape)


@op("GroupedMatMul", macs=row_macs)
def grouped_matmul(
    node: Call, x: Tensor, weights: Tensor, chosen: Tensor, bias: Tensor | None, *, transB: int
) -> Tensor:
    rows, inner = node.unpack(x, 2)
    pattern = (None, inner) if transB else (inner, None)
    dims = node.expect(MATMUL, weights, "one matrix per group", None, *pattern)
    groups, columns = dims[0], dims[1 if transB else 2]
    picks = node.expect(MATMUL, chosen, "the groups of each row", rows, None)[1]
    node.expect(MATMUL, bias, "one bias per group and column", groups, columns)
    node.within(chosen, 0, groups - 1)
    return shaped(rows, picks, columns)


@op("Det", macs=no_products)
def det(node: Call, x: Tensor) -> Tensor:
    node.rank(x, least=2)
    return shaped(*node.expect(MATMUL, x, "square matrices", *x.dims[:-1], x.dims[-2])[:-2])


def _einsum_macs(node: Sized) -> Dim:
    """Two operands at a time, from the left, with an axis that only one has summed first."""
    left, arrow, right = node.attributes["equation"].replace(" ", "").partition("->")
    sizes: dict[str, Dim] = {}
    terms = []
    for position, term in enumerate(left.split(",")):
        dims = node.operand(position).dims
        head, _, tail = term.partition("...")
        labels = [*head, *map(str, range(len(head + tail) - len(dims), 0)), *tail]
        for label, dim in zip(labels, dims, strict=True):
            sizes[label] = broadcast(sizes.get(label, 1), dim)
        terms.append(set(labels))
    kept = {c for c in sizes if not c.isalpha() or (c in right if arrow else left.count(c) == 1)}
    total: Dim = 0
    while len(terms) > 1:
        a, b, *rest = terms
        later = kept.union(*rest)
        a, b = a & (later | b), b & (later | a)
        is_elementwise = (a | b) <= later and (a <= b or b <= a)
        total += 0 if is_elementwise else product(sizes[label] for label in a | b)
        terms = [(a | b) & later, *rest]
    return total


@op("Einsum", thorough=True, macs=_einsum_macs)
def einsum(node: Call, *inputs: Tensor, equation: str) -> Tensor:
    def fault(problem: str, remedy: str, *marks: tuple[Tensor, list[int]]) -> Fault:
        return node.fault(EINSUM, f"`{equation}` {problem}", remedy, *marks)

    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if not all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in (*terms, right)):
        raise fault("is not an equation", "use letters, commas, `->`, and at most one `...` a term")
    if len(terms) != len(inputs):
        raise fault(
            f"has {plural(len(terms), 'term')} for {plural(len(inputs), 'input')}",
            "write one term per input",
        )
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    for label in right.replace("...", ""):
        if label not in left or right.count(label) > 1:
            problem = "twice in the output" if label in left else "in the output, but in no input"
            raise fault(f"has `{label}` {problem}", "each output label is an input's, used once")

    sizes: dict[str, tuple[Dim, Tensor, int]] = {}
    batches = []
    for term, tensor in zip(terms, inputs, strict=True):
        head, dots, tail = term.partition("...")
        named = len(head + tail)
        dims = tensor.dims if dots or tensor.shape is not None else node.unpack(tensor, named)
        if len(dims) < named or (len(dims) > named and not dots):
            raise fault(
                f"gives `{term}` to a tensor of rank {len(dims)}",
                "write one label per axis",
                (tensor, list(range(len(dims)))),
            )
        batches.append(shaped(*dims[len(head) : len(dims) - len(tail)]))
        for axis, label in (*enumerate(head), *enumerate(tail, len(dims) - len(tail))):
            size, owner, at = sizes.get(label, (dims[axis], tensor, axis))
            agreed = (node.same if owner is tensor else node.stretch)(size, dims[axis])
            if agreed is None:
                marks = (
                    [(tensor, [at, axis])] if owner is tensor else [(owner, [at]), (tensor, [axis])]
                )
                raise fault(
                    f"makes `{label}` both {show(size)} and {show(dims[axis])}",
                    "axes with one label must have one size",
                    *marks,
                )
            sizes[label] = (agreed, owner, at)
    batch = node.broadcast(*batches)
    head, dots, tail = right.partition("...")
    middle = batch if dots else ()
    return shaped(*(sizes[c][0] for c in head), *middle, *(sizes[c][0] for c in tail))
