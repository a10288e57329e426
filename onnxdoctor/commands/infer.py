"""`infer`: the type and shape of every value."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from onnxdoctor.commands.common import examine, pinnable, subject_of, with_excerpts
from onnxdoctor.core.cost import ModelCost
from onnxdoctor.core.inferred import Constraint, InferResult
from onnxdoctor.core.settings import Settings
from onnxdoctor.core.valuetypes import ValueType
from onnxdoctor.inference import why
from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.describe import public_type
from onnxdoctor.inference.facts import bare, dims_in
from onnxdoctor.inference.values import Value
from onnxdoctor.lint import engine
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Graph, Model, Node
from onnxdoctor.model.reader import Source
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import did_you_mean
from onnxdoctor.symbolic import Dim, SizeKind, render, symbols_of


def infer(
    source: Source,
    settings: Settings,
    explain: Sequence[str] = (),
    output: Path | None = None,
    *,
    cost: bool = False,
) -> InferResult:
    return examine(
        source, settings, InferResult, partial(_infer, settings, explain, output, cost=cost)
    )


def _infer(
    settings: Settings,
    explain: Sequence[str],
    output: Path | None,
    model: Model,
    path: str,
    *,
    cost: bool,
) -> InferResult:
    subject = subject_of(model, settings)
    analysis = subject.analysis
    main, *inner = model.main.walk()
    values = analysis.values(main)
    dims: set[Dim] = set()

    def types(graph: Graph) -> dict[str, ValueType | None]:
        facts = {name: bare(analysis.fact(value)) for name, value in analysis.values(graph).items()}
        dims.update(dim for fact in set(facts.values()) for dim in dims_in(fact))
        return {name: public_type(fact) for name, fact in facts.items()}

    result = InferResult(
        path=path,
        diagnostics=engine.diagnose(engine.find(subject, inference_only=True), settings),
        pinnable=pinnable(subject),
        values=types(main),
        subgraphs={graph.path: types(graph) for graph in inner},
        constraints=tuple(Constraint(text, node.location()) for text, node in analysis.constraints),
        inputs=tuple(main.required_inputs),
        outputs=tuple(main.outputs),
        makers={
            name: v.maker.location() for name, v in values.items() if isinstance(v.maker, Node)
        },
        sized_by_data=frozenset(
            render(d) for d in dims if any(s.kind is SizeKind.DATA for s in symbols_of([d]))
        ),
        origins=why.origins(analysis, values.values()),
        defaults=tuple(analysis.defaults),
        declared=tuple(name for name, v in values.items() if v in analysis.declared),
        explanations=tuple(why.explain(analysis, _find(analysis, name)) for name in explain),
        cost=_cost(subject) if cost else None,
    )
    result = with_excerpts(result, model, settings, analysis)
    if output is not None:
        _save(analysis, output)
    return result


def _cost(subject: Subject) -> ModelCost:
    from onnxdoctor.inference.cost.total import cost_of

    return cost_of(subject.analysis, subject.roles)


def _find(analysis: Analysis, name: str) -> Value:
    """A value by its name, or by the name of the node that makes it."""
    known: dict[str, Value] = {}
    for graph in reversed(analysis.model.graphs):
        values = analysis.values(graph)
        for node in graph.nodes:
            if node.name and node.outputs and node.outputs[0] in values:
                known.setdefault(node.name, values[node.outputs[0]])
        known |= values
    if name not in known:
        raise DoctorError(f"the model has no value named `{name}`{did_you_mean(name, known)}")
    return known[name]


def _save(analysis: Analysis, output: Path) -> None:
    from onnxdoctor.inference.annotate import annotate
    from onnxdoctor.model import writer

    annotate(analysis)
    writer.write(analysis.model, output)
