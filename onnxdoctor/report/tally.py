"""The counts of a whole run, and the tables and sentences that close its report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from onnxdoctor.core.diagnostics import Severity, Status
from onnxdoctor.core.results import CheckResult, ModelResult
from onnxdoctor.support.wording import plural, series

FAILS_GATE = "That fails the gate."
Table = tuple[Sequence[str], Sequence[Sequence[str]]]  # a header, and rows


@dataclass
class Tally:
    """The counts of a whole run."""

    models: int = 0  # files
    folders: Counter[str] = field(default_factory=Counter)  # the files of each export
    levels: Counter[Severity] = field(default_factory=Counter)
    fixes: Counter[str | None] = field(default_factory=Counter)
    fixed: int = 0
    previewed: int = 0
    baselined: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    failing: int = 0  # models that fail the gate
    unchecked: dict[str, None] = field(default_factory=dict)
    verdicts: dict[str, dict[str, str]] = field(default_factory=dict)  # by model, and by target
    findings: Counter[tuple[Severity, str]] = field(default_factory=Counter)  # by rule
    affected: Counter[tuple[Severity, str]] = field(default_factory=Counter)  # models, by rule
    is_cut: bool = False  # some findings were not shown
    first_rule: str | None = None  # of the gravest finding

    def add(self, result: ModelResult) -> None:
        self.models += 1
        self.folders.update(filter(None, [result.folder]))
        self.statuses[result.standing] += 1
        self.failing += result.fails_gate
        self.unchecked |= dict.fromkeys(d.unchecked for d in result.diagnostics if d.unchecked)
        if isinstance(result, CheckResult) and result.targets:
            self.verdicts[result.path] = {
                target: result.verdict(target) for target in result.targets
            }
        self.baselined += result.baselined if isinstance(result, CheckResult) else 0
        if rules := [(diagnostic.severity, diagnostic.rule) for diagnostic in result.diagnostics]:
            self.findings.update(rules)
            self.affected.update(set(rules))
        for diagnostic in result.diagnostics:
            graver = not any(
                self.levels[level] for level in Severity if level.reaches(diagnostic.severity)
            )
            self.first_rule = diagnostic.rule if graver else self.first_rule
            self.levels[diagnostic.severity] += 1
            self.fixes[diagnostic.fix] += 1
        if isinstance(result, CheckResult) and result.diff is None:
            self.fixed += len(result.fixed)
        elif isinstance(result, CheckResult):
            self.previewed += len(result.fixed)

    @property
    def subject(self) -> str:
        """What was examined. An export's folder is one model."""
        wholes = self.models - self.folders.total() + len(self.folders)
        return plural(wholes, "model") + (
            f" of {self.models:,} files" if wholes < self.models else ""
        )

    @property
    def has_findings(self) -> bool:
        return bool(self.levels[Severity.ERROR] or self.levels[Severity.WARNING])

    @property
    def needs_overview(self) -> bool:
        return self.is_cut or (self.models > 1 and self.has_findings)

    def tables(self) -> list[Table]:
        """By status, and by rule: the gravest first, and then the most widespread."""
        if not self.needs_overview:
            return self._by_target()
        order = (*map(str, Status), *self.statuses)
        by_status = [(s, f"{self.statuses[s]:,}") for s in dict.fromkeys(order) if self.statuses[s]]
        levels, unit = (
            list(Severity),
            "files" if self.folders.total() > len(self.folders) else "models",
        )
        ranked = sorted(self.findings, key=lambda k: (levels.index(k[0]), -self.affected[k], k[1]))
        by_rule = [
            (key[1], key[0].value, f"{self.affected[key]:,}", f"{self.findings[key]:,}")
            for key in ranked
        ]
        return [
            *[(("status", unit), by_status)] * (self.models > 1),
            (("rule", "severity", unit, "findings"), by_rule),
            *self._by_target(),
        ]

    def _by_target(self) -> list[Table]:
        targets = list(dict.fromkeys(target for row in self.verdicts.values() for target in row))
        rows = [(path, *(row.get(t, "") for t in targets)) for path, row in self.verdicts.items()]
        return [(("will it run on", *targets), rows)] if targets[1:] else []

    def _on_the_one_target(self) -> list[str]:
        """Several targets get a table."""
        targets = {target for row in self.verdicts.values() for target in row}
        if len(targets) != 1:
            return []
        counts = Counter(verdict for row in self.verdicts.values() for verdict in row.values())
        told = (f"{verdict} for {count:,}" for verdict, count in counts.most_common())
        answer = series(told) if counts.total() > 1 else next(iter(counts))
        return [f"Will it run on {targets.pop()}? {answer[0].upper()}{answer[1:]}."]

    def sentences(self, *, hint: bool = False) -> list[str]:
        counts = [
            plural(self.levels[s], s) for s in (Severity.ERROR, Severity.WARNING) if self.levels[s]
        ]
        unread = self.statuses[Status.UNREADABLE]  # with no error, a baseline has excused them
        none = "No new faults" if self.baselined or unread else "No faults"
        if self.unchecked or self.failing:  # which must not read as a clean pass
            none = "No error or warning"
        found = f"{series(counts) or none} in {self.subject}"
        said = [
            f"{found}, after {plural(self.fixed, 'fix', 'fixes')}." if self.fixed else f"{found}."
        ]
        said += self._on_the_one_target()
        if self.baselined:
            said.append(f"The baseline hides {plural(self.baselined, 'finding')}.")
        if self.previewed:
            said.append(f"--fix would make {plural(self.previewed, 'repair')}.")
        elif self.fixes["safe"] or self.fixes["unsafe"]:
            options = {"safe": "--fix", "unsafe": "--fix --unsafe-fixes"}
            ways = [
                f"{self.fixes[kind]:,} with {flags}"
                for kind, flags in options.items()
                if self.fixes[kind]
            ]
            said.append(f"Fixable: {', '.join(ways)}.")
        if self.has_findings and hint:
            said.append(f"`onnxdoctor explain {self.first_rule}` says more.")
        if self.failing and not self.levels[Severity.ERROR]:
            said.append(FAILS_GATE)
        if self.unchecked:
            said.append(f"Not checked: {series(self.unchecked, limit=4)}.")
        return said
