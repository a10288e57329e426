"""Dimensions and conditions as Python expressions, and back."""

from __future__ import annotations

import ast
import keyword
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce

from onnxdoctor.symbolic.algebra import OPERATIONS, floordiv
from onnxdoctor.symbolic.conditions import Condition, Relation, unfold
from onnxdoctor.symbolic.expr import Apply, Atom, Dim, Expr, Symbol, from_terms, terms_of

MAX_LABEL = 200


@lru_cache(maxsize=1 << 12)
def render(dim: Dim) -> str:
    if isinstance(dim, int):
        return str(dim)
    text = ""
    for monomial, coefficient in sorted(dim.terms, key=lambda term: term[1] < 0):
        bare = len(monomial) == 1 and (coefficient == 1 or (coefficient == -1 and bool(text)))
        factors = [_atom(atom, bare=bare) for atom in monomial]
        if abs(coefficient) != 1 or not factors:
            factors.insert(0, str(abs(coefficient)))
        sign = (" - " if text else "-") if coefficient < 0 else (" + " if text else "")
        text += sign + "*".join(factors)
    return text


def quote(name: str) -> str:
    if name.isidentifier() and not keyword.iskeyword(name) and name not in OPERATIONS:
        return name
    return "`" + name.replace("`", "'") + "`"


def _atom(atom: Atom, *, bare: bool) -> str:
    if isinstance(atom, Symbol):
        return quote(atom.name)
    assert isinstance(atom, Apply)
    if atom.operation == "//":
        text = "//".join(map(_operand, atom.args))
        return text if bare else f"({text})"
    args = map(render, atom.args)
    if atom.operation == "broadcast":
        return reduce(lambda a, b: f"broadcast({a}, {b})", args)
    return f"{atom.operation}({', '.join(args)})"


def _operand(dim: Dim) -> str:
    if isinstance(dim, Expr):
        atom = dim.atom
        if atom is None or (isinstance(atom, Apply) and atom.operation == "//"):
            return f"({render(dim)})"
    return render(dim)


def render_condition(condition: Condition) -> str:
    return " or ".join(map(_relation, unfold(condition).options)) or "False"


def _relation(relation: Relation) -> str:
    if relation.exact and (text := _divisibility(relation.gap)):
        return text
    terms = terms_of(relation.gap)
    left = from_terms({m: c for m, c in terms.items() if c > 0 and m})
    right = left - relation.gap
    if left == 0:
        constant = terms.get((), 0)
        return f"{render(right + constant)} <= {constant}"
    if relation.exact and isinstance(right, Expr) and len(terms_of(left)) > len(right.terms):
        left, right = right, left
    return f"{render(left)} {'==' if relation.exact else '>='} {render(right)}"


def _divisibility(gap: Dim) -> str | None:
    for atom in sorted(gap.atoms) if isinstance(gap, Expr) else ():
        if isinstance(atom, Apply) and atom.operation == "//":
            numerator, divisor = atom.args
            if numerator - atom.dim * divisor in (gap, -gap):
                return f"{_operand(numerator)} % {_operand(divisor)} == 0"
    return None


_BINARY: dict[type, Callable[[Dim, Dim], Dim]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: floordiv,
    ast.Mod: lambda a, b: a - b * floordiv(a, b),
}


def parse(label: str, names: Mapping[str, Dim]) -> Dim | None:
    """What an exporter's label, such as `past + 1`, says in terms of `names`; else None."""
    if label in names:
        return names[label]
    if len(label) > MAX_LABEL or label.isidentifier():
        return None
    if any(mark in label for mark in "\\'\"#"):  # nothing we read, and Python warns of some
        return None
    try:
        return _convert(ast.parse(label.strip(), mode="eval").body, names)
    except (SyntaxError, ValueError, KeyError, ArithmeticError, RecursionError):
        return None


def _convert(node: ast.expr, names: Mapping[str, Dim]) -> Dim:
    match node:
        case ast.Constant(value=int(value)):
            return int(value)
        case ast.Name(id=name):
            return names[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_convert(operand, names)
        case ast.BinOp(left=left, op=op, right=right):
            return _BINARY[type(op)](_convert(left, names), _convert(right, names))
        case ast.Call(func=ast.Name(id=name), args=[_, _, *_] as args, keywords=[]):
            return OPERATIONS[name.lower()](*(_convert(arg, names) for arg in args))
    raise ValueError(node)
