"""Which operators OpenVINO's front end has a conversion for."""

import re
from collections.abc import Iterator, Sequence

from onnx import TensorProto, helper

from onnxdoctor.model import schemas
from onnxdoctor.model.release_table import load_table, operator_key
from scripts.targets.case import Case
from scripts.targets.installed import Installed
from scripts.targets.refusals import Trial

# Its words differ by release.
_NONE = re.compile(r"No conversion rule found|following ONNX operations: \S+\s*$")


def _schemas() -> Iterator[schemas.Schema | None]:
    for name, domain in schemas.standard_names().items():
        yield schemas.standard(domain, name, schemas.latest_opsets()[domain])
    table = load_table(schemas.RUNTIME_SCHEMAS)
    for domain, _, name in (key.rpartition(".") for key in table.operators("schemas")):
        if domain == schemas.MICROSOFT or not (domain or name in schemas.standard_names()):
            yield schemas.runtime(domain, name, 1, table.releases[-1])


def _bare(schema: schemas.Schema) -> Case:
    """It need not be valid: a conversion that exists fails in words of its own."""
    inputs = [f"x{index}" for index in range(schema.input_counts[0])]
    outputs = [f"y{index}" for index in range(max(schema.output_counts[0], 1))]
    graph = helper.make_graph(
        [helper.make_node(schema.name, inputs, outputs, domain=schema.domain)],
        "bare",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, 2, 2]) for name in inputs],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
    )
    opsets = [
        helper.make_opsetid(*pair) for pair in ({"": 21} | {schema.domain: schema.since}).items()
    ]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return Case(operator_key(schema.domain, schema.name), model.SerializeToString(), {})


def measure(build: Installed, trials: Sequence[Trial]) -> dict[str, bool]:
    cases = [_bare(schema) for schema in _schemas() if schema]
    answers = zip(cases, build.answers(cases), strict=True)
    passed = {node.key for _, nodes, answer in trials if not answer.is_refusal for node in nodes}
    return {
        case.name: case.name in passed or not _NONE.search(answer.said) for case, answer in answers
    }
