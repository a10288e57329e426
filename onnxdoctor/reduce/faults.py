"""The faults that onnxdoctor finds by itself: in a check, and in a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from onnxdoctor.core.diagnostics import Severity
from onnxdoctor.core.rules.model.internal_error import INTERNAL_ERROR
from onnxdoctor.core.settings import Settings
from onnxdoctor.examination.judgement import failures, non_finite
from onnxdoctor.examination.judgement.float16 import CannotRoundError, HalfTrial
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.inference.inputs import Pins
from onnxdoctor.lint import engine
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.reduce.cases import Case, NodeKey
from onnxdoctor.reduce.results import FaultKind, Symptom
from onnxdoctor.runtime.backend import DEFAULT, Backend, backend_named
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.runtime.execution.runner import Ending, Runner
from onnxdoctor.runtime.stepping.stepper import StepError
from onnxdoctor.runtime.worker.complaints import gist

PROGRAM = "onnxdoctor"


def _subject(model: Model, settings: Settings) -> Subject:
    return Subject(analyse(model, Pins.of(settings)), settings)


def _place(finding: Finding) -> object:
    return _culprit(finding) or finding.value


def _culprit(finding: Finding) -> NodeKey | None:
    return NodeKey.of(finding.at) if isinstance(finding.at, Node) else None


def _symptom(kind: FaultKind, finding: Finding) -> Symptom:
    return Symptom(kind, finding.message, finding.rule.name, finding.location)


def _in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Sorts findings by the index of their node, after those that are not about a node."""
    return sorted(findings, key=lambda f: f.at.index if isinstance(f.at, Node) else -1)


class Checker:
    """Remembers what `check` finds in the original model, to reject cuts that add errors."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.settings = settings
        self.findings = _in_order(engine.find(_subject(model, settings)))
        self._known = {(f.rule, _culprit(f)) for f in self.findings}

    def is_error(self, finding: Finding) -> bool:
        severity = engine.severity_of(finding, self.settings)
        return severity is Severity.ERROR and finding.rule is not INTERNAL_ERROR

    def check(self, model: Model) -> list[Finding] | None:
        """Gives the model's findings, or None if it has an error that the original lacks."""
        found = engine.find(_subject(model, self.settings))
        is_new = (self.is_error(f) and (f.rule, _culprit(f)) not in self._known for f in found)
        return None if any(is_new) else found


class CheckFault:
    needs_feeds = False

    def __init__(self, checker: Checker, finding: Finding) -> None:
        self._checker, self._identity = checker, (finding.rule, _place(finding))
        self.culprit = _culprit(finding)

    def shown_by(self, case: Case) -> Symptom | None:
        found = self._checker.check(case.model) or ()
        same = (f for f in found if (f.rule, _place(f)) == self._identity)
        return next((_symptom(FaultKind.CHECK, finding) for finding in same), None)

    def command(self, case: Case, model: Path, inputs: Path | None) -> list[str]:
        settings, main = self._checker.settings, case.model.main
        labels = _subject(case.model, settings).analysis.sizes
        shapes = {n: shape for n, shape in settings.input_shapes.items() if n in main.inputs}
        words = [PROGRAM, "check", as_argument(model), *custom_ops(settings)]
        words += [f"--dim={name}={size}" for name, size in settings.dims.items() if name in labels]
        words += [f"--input-shape={n}={'x'.join(map(str, shape))}" for n, shape in shapes.items()]
        words += [f"--target={target}" for target in settings.targets]
        return [*words, "--weights"] if settings.weights else words


class Watcher:
    """Runs a case, and says what goes wrong."""

    def __init__(self, backend: Backend, settings: Settings, timeout: float | None) -> None:
        self.backend, self.settings, self.timeout = backend, settings, timeout

    def troubles(self, case: Case) -> Iterator[tuple[object, Finding]]:
        """Runs the case, and yields each finding with a key for its kind of fault.

        A refusal to load has the same key as a failure to run: a node that fails in a run may be
        refused at loading once it stands alone.
        """
        feeds = case.feeds or {}
        with Runner(case.model, self.backend, self.timeout) as runner:
            outcome = runner.run(feeds)
            subject = _subject(case.model, self.settings)
            if failure := outcome.failure:
                ending = Ending.FAILED if failure.ending is Ending.REFUSED else failure.ending
                for finding in failures.explain(failure, runner, feeds, subject):
                    # A failure without a node or value is identified by the backend's message.
                    yield (ending, _place(finding) or gist(failure.message)), finding
                return
            found = non_finite.find(runner, feeds, outcome.values)
            try:
                if not found and (half := HalfModel(subject.analysis)):
                    found = HalfTrial(runner, subject.analysis, half, feeds).findings()
            except (CannotRoundError, StepError):
                return
            yield from ((finding.rule, finding) for finding in found)


class RunFault:
    needs_feeds = True

    def __init__(self, watcher: Watcher, trouble: tuple[object, Finding]) -> None:
        self._watcher, self._identity = watcher, (trouble[0], _place(trouble[1]))
        self.culprit = _culprit(trouble[1])

    def shown_by(self, case: Case) -> Symptom | None:
        troubles = list(self._watcher.troubles(case))
        same = (found for kind, found in troubles if (kind, _place(found)) == self._identity)
        return next((_symptom(FaultKind.RUN, finding) for finding in same), None)

    def command(self, case: Case, model: Path, inputs: Path | None) -> list[str]:
        watcher = self._watcher
        words = [PROGRAM, "run", as_argument(model), *fed(inputs), *ways([watcher.backend])]
        words += [f"--timeout={watcher.timeout:g}"] if watcher.timeout else []
        return words + custom_ops(watcher.settings)


def as_argument(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def fed(inputs: Path | None) -> list[str]:
    return ["--inputs", as_argument(inputs)] if inputs else []


def custom_ops(settings: Settings) -> list[str]:
    return [f"--custom-ops={path}" for path in settings.custom_ops]


def ways(backends: list[Backend]) -> list[str]:
    """Gives the command-line options that select these backends."""
    usual = {"backend": DEFAULT, **backend_named().options}
    chosen = [{"backend": backend.spelled, **backend.options} for backend in backends]
    words = []
    for option in ("backend", "provider", "optimization", "threads"):
        values = list(dict.fromkeys(way[option] for way in chosen if option in way))
        if values != [usual[option]]:
            words += [word for value in values for word in (f"--{option}", str(value))]
    return words
