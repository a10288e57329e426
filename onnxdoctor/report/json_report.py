"""The JSON document."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from onnxdoctor.core.results import ModelResult
from onnxdoctor.core.rule import Rule
from onnxdoctor.report.view import View

if TYPE_CHECKING:
    from onnxdoctor.diff.results import DiffResult
    from onnxdoctor.reduce.results import ReduceResult
    from onnxdoctor.repair.results import RepairResult

SCHEMA_VERSION = 1


def dumps(content: Any) -> str:
    return json.dumps(content, allow_nan=False)


def _head(view: View) -> dict[str, Any]:
    return {"schema_version": SCHEMA_VERSION, "command": view.command}


def of_batch(results: Iterable[ModelResult], view: View, **extra: Any) -> Iterator[str]:
    """One model a line. Nothing is written until all are in, so there is never half a document."""
    models = ",\n".join(dumps(result.to_json()) for result in results)
    yield f'{dumps(_head(view) | extra)[:-1]}, "models": [\n{models}\n]}}\n'


def lines(results: Iterable[ModelResult], view: View) -> Iterator[str]:
    """One object a line for each model, written as soon as it is known."""
    return (dumps(_head(view) | result.to_json()) + "\n" for result in results)


def of_diff(result: DiffResult, view: View) -> Iterator[str]:
    return of_batch(
        result.models, view, **result.to_json(), failed_on=result.failures(view.fail_on)
    )


def of_reduction(result: ReduceResult, view: View) -> Iterator[str]:
    return of_batch([result], view, reduction=result.reduction and result.reduction.to_json())


def of_repair(result: RepairResult, view: View) -> Iterator[str]:
    return of_batch([result], view, repair=result.repair_json())


def of_rules(rules: Iterable[Rule], view: View) -> Iterator[str]:
    yield dumps(_head(view) | {"rules": [rule.to_json() for rule in rules]}) + "\n"
