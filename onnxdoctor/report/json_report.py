"""The JSON documents. `scripts/generate_schema.py` makes their schema from these types."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar

from onnxdoctor.core.diagnostics import FixKind, Severity
from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.rule import Rule
from onnxdoctor.report.view import View
from onnxdoctor.support.records import (
    Merged,
    to_json,
)

if TYPE_CHECKING:
    from onnxdoctor.diff.results import DiffResult
    from onnxdoctor.reduce.results import ReduceResult, Reduction
    from onnxdoctor.repair.results import RepairResult, RepairSummary

Result = TypeVar("Result", bound=ModelResult)


@dataclass(frozen=True, kw_only=True)
class Report:
    schema_version: Literal[1] = 1
    """The version of this schema, within which keys are only added."""
    command: str
    """The command that wrote the report."""


@dataclass(frozen=True, kw_only=True)
class BatchReport(Report, Generic[Result]):
    """The report of a command on any number of models."""

    models: Iterable[Result]
    """The result for each model, in the same order on every run."""


@dataclass(frozen=True, kw_only=True)
class Line(Report, Generic[Result]):
    """A line of a `jsonl` report: one entry of `models`, with `schema_version` and `command`."""

    model: Merged[Result]


@dataclass(frozen=True, kw_only=True)
class DiffReport(BatchReport[ModelResult]):
    """The report of `diff`. Its `models` are the two sides, each with its own diagnostics."""

    result: Merged[DiffResult]
    failed_on: list[str]
    """The levels of `--fail-on` at which the two sides differ."""


@dataclass(frozen=True, kw_only=True)
class ReduceReport(BatchReport[ModelResult]):
    """The report of `reduce`."""

    reduction: Reduction | None
    """The fault and the files that were written; null if the diagnostics say why there are none."""


@dataclass(frozen=True, kw_only=True)
class RepairReport(BatchReport[ModelResult]):
    """The report of `repair`. The diagnostics of its model are the faults that are left."""

    repair: RepairSummary
    """What was changed, and how the result was verified."""


class RuleEntry(NamedTuple):
    """A rule, with its page."""

    name: str
    """The rule's name, as diagnostics and `--select` have it."""
    family: str
    """The family of rules that it belongs to."""
    severity: Severity
    """The usual severity of the rule's findings."""
    fix: FixKind | None
    """The kind of fix that `check --fix` has for the rule's findings; null if it has none."""
    repair: bool
    """Whether `repair` can cure the rule's findings."""
    summary: str
    """The first line of the rule's page."""
    page: str
    """The rule's page, in Markdown."""


@dataclass(frozen=True, kw_only=True)
class ExplainReport(Report):
    """The report of `explain`."""

    rules: list[RuleEntry]
    """The rule that was asked for, or all the rules."""


def dumps(content: Any) -> str:
    return json.dumps(content, allow_nan=False)


def _written(report: BatchReport[Any]) -> Iterator[str]:
    """Writes a line for each model, once all are done, so that there is never half a document."""
    models = ",\n".join(dumps(to_json(model)) for model in report.models)
    head = to_json(replace(report, models=()))
    del head["models"]
    yield f'{dumps(head)[:-1]}, "models": [\n{models}\n]}}\n'


def of_batch(results: Iterable[ModelResult], view: View) -> Iterator[str]:
    return _written(BatchReport(command=view.command, models=results))


def lines(results: Iterable[ModelResult], view: View) -> Iterator[str]:
    """One object a line for each model, written as soon as it is known."""
    return (dumps(to_json(Line(command=view.command, model=result))) + "\n" for result in results)


def of_diff(result: DiffResult, view: View) -> Iterator[str]:
    failed_on = result.failures(view.fail_on)
    return _written(
        DiffReport(command=view.command, models=result.models, result=result, failed_on=failed_on)
    )


def of_reduction(result: ReduceResult, view: View) -> Iterator[str]:
    return _written(ReduceReport(command=view.command, models=[result], reduction=result.reduction))


def of_repair(result: RepairResult, view: View) -> Iterator[str]:
    return _written(RepairReport(command=view.command, models=[result], repair=result.summary))


def of_rules(rules: Iterable[Rule], view: View) -> Iterator[str]:
    entries = [
        RuleEntry(r.name, r.family, r.severity, r.fix_kind, callable(r.cure), r.summary, r.page)
        for r in rules
    ]
    yield dumps(to_json(ExplainReport(command=view.command, rules=entries))) + "\n"
