"""The counts over all models of a batch, and the verdict and next step that they lead to."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from onnxdoctor.core.diagnostics import Diagnostic, Severity, Status
from onnxdoctor.core.results import CheckResult, ModelResult
from onnxdoctor.report.content.findings import may_be_repaired
from onnxdoctor.support.wording import plural, series

_FIX_OPTIONS = {"safe": "--fix", "unsafe": "--fix --unsafe-fixes"}


@dataclass
class Tally:
    models: int = 0  # counts each file of an export's folder
    folders: Counter[str] = field(default_factory=Counter)  # the number of files in each export
    levels: Counter[Severity] = field(default_factory=Counter)
    fixable: Counter[str | None] = field(default_factory=Counter)  # by "safe" and "unsafe"
    fixed: int = 0
    previewed: int = 0  # the fixes that --diff shows without making them
    baselined: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    failing: int = 0  # models that fail the gate
    unchecked: dict[str, None] = field(default_factory=dict)
    targets: dict[str, dict[str, str]] = field(default_factory=dict)  # verdicts by model and target
    findings: Counter[tuple[Severity, str]] = field(default_factory=Counter)  # by rule
    affected: Counter[tuple[Severity, str]] = field(default_factory=Counter)  # models, by rule
    gravest: Diagnostic | None = None  # the first finding of the highest severity

    def add(self, result: ModelResult) -> None:
        self.models += 1
        self.folders.update(filter(None, [result.folder]))
        self.statuses[result.standing] += 1
        self.failing += result.fails_gate
        for found in result.diagnostics:
            if self.gravest is None or not self.gravest.severity.reaches(found.severity):
                self.gravest = found
            self.levels[found.severity] += 1
            self.fixable[found.fix] += 1
            if found.unchecked:
                self.unchecked[found.unchecked] = None
        if rules := [(found.severity, found.rule) for found in result.diagnostics]:
            self.findings.update(rules)
            self.affected.update(set(rules))
        if isinstance(result, CheckResult):
            self._add_check(result)

    def _add_check(self, result: CheckResult) -> None:
        if result.targets:
            self.targets[result.path] = {name: result.verdict(name) for name in result.targets}
        self.baselined += result.baselined
        if result.diff is None:
            self.fixed += len(result.fixed)
        else:
            self.previewed += len(result.fixed)

    @property
    def wholes(self) -> int:
        """The number of models, if an export's folder counts as one."""
        return self.models - self.folders.total() + len(self.folders)

    @property
    def subject(self) -> str:
        """What was examined, as in "1 model of 4 files"."""
        files = f" of {self.models:,} files" if self.wholes < self.models else ""
        return plural(self.wholes, "model") + files

    @property
    def has_findings(self) -> bool:
        return bool(self.levels[Severity.ERROR] or self.levels[Severity.WARNING])

    @property
    def target_names(self) -> list[str]:
        return [*dict.fromkeys(name for row in self.targets.values() for name in row)]

    def verdict(self) -> list[str]:
        """The parts of the verdict. The first counts the findings, and the others qualify it."""
        fixes = f", after {plural(self.fixed, 'fix', 'fixes')}" if self.fixed else ""
        said = [f"{self._counts()} in {self.subject}{fixes}."]
        if self.failing and not self.levels[Severity.ERROR]:
            said[0] += " That fails the gate."
        if len(self.target_names) == 1:  # several targets get a table
            said.append(f"Will it run on {self.target_names[0]}? {self._answer_on_target()}.")
        if self.baselined:
            said.append(f"The baseline hides {plural(self.baselined, 'finding')}.")
        if self.unchecked:
            said.append(f"Not checked: {series(self.unchecked, limit=4)}.")
        return said

    def _counts(self) -> str:
        if self.has_findings:
            levels = (Severity.ERROR, Severity.WARNING)
            return series(plural(self.levels[s], s) for s in levels if self.levels[s])
        if self.unchecked or self.failing:  # neither may read as a clean pass
            return "No error or warning"
        # An unreadable model has no error only if a baseline excuses it.
        is_excused = self.baselined or self.statuses[Status.UNREADABLE]
        return "No new faults" if is_excused else "No faults"

    def _answer_on_target(self) -> str:
        counts = Counter(verdict for row in self.targets.values() for verdict in row.values())
        each = (f"{verdict} for {count:,}" for verdict, count in counts.most_common())
        return (series(each) if counts.total() > 1 else next(iter(counts))).capitalize()

    def next_step(self, remedy: str) -> str:
        """What to do about the findings, or nothing if there are none to act on."""
        steps = [remedy] if remedy else []
        if self.previewed:
            steps.append(f"--fix would make {plural(self.previewed, 'repair')}")
        elif kinds := [kind for kind in _FIX_OPTIONS if self.fixable[kind]]:
            ways = (f"{self.fixable[kind]:,} with {_FIX_OPTIONS[kind]}" for kind in kinds)
            steps.append(f"`check` fixes {series(ways)}")
        if (first := self.gravest) and (self.has_findings or self.failing):
            if not steps and may_be_repaired(first):
                steps.append("try `onnxdoctor repair`")
            elif not steps:
                steps.append("follow the help below" if first.help else "read the findings below")
            steps.append(f"`onnxdoctor explain {first.rule}` says more")
        return "; ".join(steps)
