"""Holds a model to each set of its own test data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from onnxdoctor.core.comparison import agree
from onnxdoctor.core.diagnostics import Related
from onnxdoctor.examination.examining import examine
from onnxdoctor.examination.judgement import expected
from onnxdoctor.examination.outcomes import Match, SetResult
from onnxdoctor.examination.rules.runtime.not_watched import NOT_WATCHED
from onnxdoctor.examination.rules.runtime.nothing_compared import NOTHING_COMPARED
from onnxdoctor.examination.rules.runtime.unexpected_output import UNEXPECTED_OUTPUT
from onnxdoctor.examination.state import Examination, Setup
from onnxdoctor.inference.describe import public_type
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.inputs.given import read_given
from onnxdoctor.runtime.options import InputSource, Watch
from onnxdoctor.runtime.storage.data_sets import DataSet, data_sets_of
from onnxdoctor.runtime.worker.messages import Ending
from onnxdoctor.support.errors import DoctorError
from onnxdoctor.support.wording import plural, quoted


class _Tried(NamedTuple):
    data: DataSet
    result: SetResult
    findings: list[Finding]
    is_usable: bool = True


class Regression:
    def __init__(self, setup: Setup, seed: int) -> None:
        self._setup, self._subject, self._seed = setup, setup.subject, seed
        self._has_outputs = False  # whether any set has stored outputs

    def examine(self) -> Examination:
        """Runs every set. The first that fails, or else the first of all, is probed and shown."""
        watch = self._setup.watch
        path = self._subject.model.origin.path
        sets = data_sets_of(path) if path else []
        self._has_outputs = any(data.outputs for data in sets)
        quick = watch._replace(probes=False) if sets[1:] else watch
        tried, found = [], None
        for data in sets:
            one, found = self._try(data, quick)
            tried.append(one)
            failure = found and found.outcome.failure
            if failure and failure.ending is Ending.REFUSED:  # no other set would do better
                left = sets[len(tried) :]
                tried += (_Tried(d, SetResult(d.name, Match.NOT_COMPARED), [], False) for d in left)
                break
        usable = [one for one in tried if one.is_usable]
        shown = min(usable, key=lambda one: list(Match).index(one.result.match), default=None)
        if shown and sets[1:]:
            again, found = self._try(shown.data, watch)
            new = {finding.identity for finding in again.findings}
            shown.findings[:] = again.findings + [
                f for f in shown.findings if f.identity not in new
            ]
        if shown is None or found is None:
            found = self._examine(DataSet("", None, None), watch)
            found.findings += (
                _once_each(tried) if sets else [_no_data(path.stem if path else "NAME")]
            )
        else:
            found.findings = _once_each([shown, *(one for one in tried if one is not shown)])
            found.notes += [f"the inputs and outputs are those of `{shown.data.name}`"]
        found.data_sets = tuple(one.result for one in tried)
        return found

    def _examine(self, data: DataSet, watch: Watch) -> Examination:
        self._setup.runner.restart_clock()  # the time limit is for each set
        setup = self._setup._replace(watch=watch._replace(expect=data.outputs))
        return examine(setup, InputSource(data.inputs, (), self._seed))

    def _try(self, data: DataSet, watch: Watch) -> tuple[_Tried, Examination | None]:
        try:
            self._require_usable(data)
        except DoctorError as error:  # one unusable set must not stop a whole batch
            cure = "store the set again, with --save-inputs and --save-outputs"
            finding = Finding(NOTHING_COMPARED, f"the test data cannot be used: {error}", cure)
            return _Tried(data, SetResult(data.name, Match.UNUSABLE), [finding], False), None
        found = self._examine(data, watch)
        findings = list(found.findings)
        if data.outputs is None and not found.outcome.failure:
            message = f"not compared: no outputs are stored with `{data.name}`"
            cure = "store them with --save-outputs"
            rule = NOT_WATCHED if self._has_outputs else NOTHING_COMPARED
            findings.append(Finding(rule, message, cure, unchecked="sets with no outputs"))
        errors = (c.max_abs_error for c in (found.comparisons or {}).values() if c.is_measured)
        result = SetResult(data.name, _match(found), max(errors, default=None))
        return _Tried(data, result, findings), found

    def _require_usable(self, data: DataSet) -> None:
        analysis, main = self._subject.analysis, self._subject.model.main
        given = read_given(analysis, InputSource(data.inputs)).values
        if data.outputs:
            values = {name: analysis.value(main, name) for name in main.outputs}
            types = {name: public_type(v.fact) if v else None for name, v in values.items()}
            expected.load(data.outputs, types, [])
        missing = [name for name in main.required_inputs if name not in given]
        if missing and (data.outputs or not data.inputs):  # generated ones would prove nothing
            raise DoctorError(f"no input {quoted(missing, 'or')} is stored with `{data.name}`")


def _match(found: Examination) -> Match:
    if found.outcome.failure:
        return Match.FAILS
    if any(finding.rule is UNEXPECTED_OUTPUT for finding in found.findings):
        return Match.DIFFERS
    return Match.MATCHES if agree(found.comparisons or {}) else Match.NOT_COMPARED


def _no_data(name: str) -> Finding:
    return Finding(
        NOTHING_COMPARED,
        "nothing was compared: no test data lies beside the model, so it ran on generated inputs",
        f"store a set with `--save-inputs {name}.inputs.npz --save-outputs {name}.outputs.npz`",
    )


def _once_each(tried: Sequence[_Tried]) -> list[Finding]:
    """A fault that several sets show is one finding, which names them."""
    first: dict[object, list[Finding]] = {}
    names: dict[object, list[str]] = {}
    for one in tried:
        for finding in one.findings:
            shown_by = names.setdefault(finding.identity, [])
            if one.data.name not in shown_by:
                shown_by.append(one.data.name)
            if len(shown_by) == 1:
                first.setdefault(finding.identity, []).append(finding)
    return [
        replace(finding, notes=(*finding.notes, *_seen_in(names[key], len(tried))))
        if finding.rule.family in ("runtime", "model")  # the others are about the graph
        else finding
        for key, findings in first.items()
        for finding in findings
    ]


def _seen_in(names: Sequence[str], total: int) -> list[Related]:
    count = f"{len(names):,} of {plural(total, 'data set')}"
    return [Related(f"in {count}: {quoted(names)}")] if total > 1 else []
