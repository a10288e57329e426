"""Damages valid models at random, field by field.

The result must always be a report, and whatever onnx's checker rejects must be in it.
"""

from random import Random

import onnx
import pytest

import onnxdoctor
from onnxdoctor.core import catalogue
from tests.support import errors, needs_recent_oracle, parse

pytestmark = [pytest.mark.slow, needs_recent_oracle]

NUMBERS = (-(2**31), -2, -1, 0, 1, 2, 3, 7, 11, 99, 2**31 - 1)
WORDS = ("", "x", "y", "axis", "Add", "If", "Reshape", "ai.onnx", "ai.onnx.ml", "?", "a + 1")
MAX_BYTES = 6000


def places(message):
    """Every field that is set, at any depth."""
    for field, content in message.ListFields():
        yield message, field
        if field.type == field.TYPE_MESSAGE:
            for inner in [content] if hasattr(content, "ListFields") else content:
                yield from places(inner)


def damage(model, random):
    if not model.ListFields():
        return
    message, field = random.choice(list(places(model)))
    content, action = getattr(message, field.name), random.randrange(5)
    repeated = hasattr(content, "append")
    if action == 0 or (field.type == field.TYPE_MESSAGE and not repeated):
        message.ClearField(field.name)
        return
    index = random.randrange(len(content)) if repeated else None
    if repeated and action == 1:
        del content[index]
    elif repeated and (action == 2 or field.type == field.TYPE_MESSAGE):
        content.append(content[index])
    else:
        old = content[index] if repeated else content
        if isinstance(old, bytes):
            new = random.choice((old[:-1], old * 2, b"\xff" * len(old)))
        elif isinstance(old, str):
            new = random.choice((*WORDS, *(name for n in model.graph.node for name in n.output)))
        else:
            new = random.choice(
                [v.number for v in field.enum_type.values] if field.enum_type else NUMBERS
            )
        try:
            content.__setitem__(index, new) if repeated else setattr(message, field.name, new)
        except ValueError:  # out of the field's range
            message.ClearField(field.name)


def objection(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except Exception as error:  # noqa: BLE001
        return str(error)
    return None


def examine(models, seed):
    """Gives what went wrong, or None."""
    random = Random(seed)
    model = onnx.ModelProto()
    model.CopyFrom(random.choice(models))
    for _ in range(random.choice((1, 1, 2, 4))):
        damage(model, random)
    content = model.SerializeToString()
    found = onnxdoctor.check(content).diagnostics
    for diagnostic in (*found, *onnxdoctor.infer(content).diagnostics):
        if diagnostic.rule == "internal-error":
            return f"{diagnostic.message} {diagnostic.related[0].message}"
    families = catalogue.families()
    reported = any(d.severity == "error" or families[d.rule] == "portability" for d in found)
    return None if reported else objection(model)


def small_models(cases):
    by_operators = {}
    for case in cases:
        if case.model.ByteSize() < MAX_BYTES and not objection(case.model):
            by_operators.setdefault(frozenset(n.op_type for n in case.model.graph.node), case.model)
    return list(by_operators.values())


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_model_gets_a_report_with_all_that_the_checker_rejects(operator_cases):
    models = small_models(operator_cases)
    outcomes = {seed: examine(models, seed) for seed in range(2500)}
    assert {seed: problem for seed, problem in outcomes.items() if problem} == {}


@pytest.mark.parametrize(
    ("edit", "rule"),
    [
        (lambda model: model.functions[0].ClearField("domain"), "function-definition"),
        (lambda model: model.graph.node[0].ClearField("op_type"), "unknown-operator"),
        (lambda model: model.opset_import.add(domain="ai.onnx.ml", version=-1), "unknown-opset"),
        (lambda model: model.functions[0].node[0].attribute[0].ClearField("ints"), "conv"),
    ],
)
def test_rarer_damage_that_the_checker_rejects(edit, rule):
    model = parse("""g (float[1,1,2] x) => (float[1,1,1] y) { y = local.F (x) }
        <domain: "local", opset_import: ["" : 21]>
        F (a) => (b) { b = Conv <kernel_shape = [2]> (a, a) }""")
    edit(model)
    assert [found for found, _ in errors(model)] == [rule]
