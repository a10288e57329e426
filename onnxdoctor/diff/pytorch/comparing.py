"""Compares an export with its module: on the given inputs, on other values, and at other sizes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from onnxdoctor.diff.pytorch import findings, wiring
from onnxdoctor.diff.pytorch.blame import Inquiry
from onnxdoctor.diff.pytorch.findings import Blamed
from onnxdoctor.diff.pytorch.judging import Compared, Export
from onnxdoctor.diff.pytorch.results import ALL_AXES, GIVEN, OTHER_VALUES, SizeTrial
from onnxdoctor.diff.pytorch.sizing import Sizer, Variant
from onnxdoctor.diff.pytorch.source import Arrays, ModuleError, Returned
from onnxdoctor.examination.outcomes import Match
from onnxdoctor.examination.rules.runtime.not_watched import NOT_WATCHED
from onnxdoctor.examination.rules.runtime.nothing_compared import NOTHING_COMPARED
from onnxdoctor.inference.describe import public_type
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import is_float, widened
from onnxdoctor.model.findings import Finding
from onnxdoctor.runtime.inputs.given import converted
from onnxdoctor.support.wording import quoted

_BAD = (Match.FAILS, Match.DIFFERS)
MAX_EXPLAINED = 8  # failing runs that are explained; each costs a node-by-node run of the model


class Comparing:
    def __init__(self, export: Export, subject: Subject, returned: Returned, seed: int) -> None:
        """Compares model and module on the given inputs. `returned` is the module's result."""
        self._export, self._subject = export, subject
        wires, self.given = self._wired(returned.arrays)
        feeds = self.given.variant.feeds
        self.sizer = Sizer(subject, export.source, wires, feeds, seed, returned.work)
        self.trials = [_trial(GIVEN, self.given)]
        self.findings: list[Finding] = []
        self._runs = [self.given.comparisons]
        # One explanation for each module or node at fault, with inputs that show the fault.
        self.blamed: dict[object, tuple[Blamed, Arrays]] = {}
        self._refusal = ""  # why the module last refused a set of inputs
        self._tried: list[dict[str, int]] = []
        self._explained = 0
        if self.given.match in _BAD:
            self._explain(self.given)

    def _wired(self, results: Arrays) -> tuple[wiring.Wires, Compared]:
        """Finds the first mapping of arguments to model inputs under which the results agree.

        If there is none, gives the first mapping that was tried.
        """
        source, inputs = self._export.source, self._subject.roles.inputs
        wanted = {name: public_type(value.fact) for name, value in inputs.items()}
        first = None
        for wires in wiring.input_wirings(source, wanted):
            feeds = {n: np.asarray(converted(source.leaves[wires[n]], wanted[n])) for n in wanted}
            found = wires, self._export.compare(Variant({}, feeds, {}), results)
            if found[1].match not in _BAD:
                return found
            first = first or found
        assert first is not None
        return first

    def gaps(self) -> Iterator[Finding]:
        """Yields findings for the outputs that could not be compared in any run."""
        given, main = self.given, self._subject.model.main
        reasons = dict.fromkeys(given.outputs, "the module has no such result")
        reasons |= {name: found.doubt or "" for name, found in given.comparisons.items()}
        judged = {n for run in self._runs for n, found in run.items() if found.match is not None}
        reasons |= dict.fromkeys(judged, "")
        is_void = given.match is Match.NOT_COMPARED and not judged
        rule = NOTHING_COMPARED if is_void else NOT_WATCHED
        for why in dict.fromkeys(filter(None, reasons.values())):
            names = [name for name in reasons if reasons[name] == why]
            message = f"{quoted(names)} could not be compared: {why}"
            cure = "give inputs on which the module's result is steady and not all zeros"
            yield Finding(rule, message, cure, main, names[0], unchecked=quoted(names))
        if rule is NOTHING_COMPARED and not reasons:
            yield Finding(rule, "the model gives no tensor", "export a module that returns some")

    def vary(self, asked: Mapping[str, Sequence[int]]) -> None:
        """Compares model and module on other values, and at other sizes of each dynamic axis.

        `asked` has the sizes that the user wants for an axis, which replace the usual ones.
        """
        sizer = self.sizer
        self._try_sizes(OTHER_VALUES, [{}])
        free = [name for name in sizer.names if name not in asked]
        for name in (*asked, *free):
            sizes, given = asked.get(name) or sizer.ladder(name), sizer.given[name]
            if name in free and sum(name in tried for tried in self._tried) >= len(sizes):
                continue  # this axis has already been varied along with another
            lower = [{name: size} for size in sorted(sizes, reverse=True) if size < given]
            higher = [{name: size} for size in sorted(sizes) if size > given]
            for steps in (lower, higher):
                self._try_sizes(name, steps, is_asked=name in asked)
            if (lower or higher) and not any(name in tried for tried in self._tried):
                why = f"the module refuses them: {self._refusal}" if self._refusal else "none fits"
                message = f"no other size of `{name}` could be compared, as {why}"
                cure = f"name sizes that it takes, as in `dims={{{name!r}: [...]}}`"
                self.findings.append(Finding(NOT_WATCHED, message, cure, unchecked=f"`{name}`"))
        if len(free) > 1 and not self.blamed:  # a branch may depend on two sizes at once
            self._try_sizes(ALL_AXES, [{name: sizer.ladder(name)[0] for name in free}])
            self._try_sizes(ALL_AXES, [{n: k * sizer.given[n] for n in free} for k in (2, 8)])

    def _try_sizes(
        self, varied: str, steps: Iterable[dict[str, int]], *, is_asked: bool = False
    ) -> None:
        """Tries each of `steps` in turn, and explains the first at which the model goes wrong."""
        is_explained = False
        for wanted in steps:
            if run := self._attempt(varied, wanted, is_asked=is_asked):
                self.trials.append(_trial(varied, run))
                self._runs.append(run.comparisons)
                if run.match in _BAD and not is_explained:
                    is_explained = True
                    self._explain(run)

    def _attempt(self, varied: str, wanted: dict[str, int], *, is_asked: bool) -> Compared | None:
        is_refused = False
        for variant in self.sizer.variants(wanted, is_asked=is_asked):
            if variant.sizes in self._tried:
                break
            try:
                results = self._export.source.run(variant.changes).arrays
            except ModuleError as error:
                is_refused, self._refusal = True, str(error)
                continue
            # A new NaN or Inf means that these inputs are not valid for the module.
            if _non_finite(results) - _non_finite(self.given.results):
                is_refused, self._refusal = True, "its result has NaN or Inf"
                continue
            self._tried.append(variant.sizes)
            return self._export.compare(variant, results, self.given)
        if is_refused:
            self.trials.append(SizeTrial(varied, wanted, Match.UNUSABLE))
        return None

    @cached_property
    def _healthy(self) -> Inquiry:
        return Inquiry(self._export, self.given)

    def _explain(self, run: Compared) -> None:
        self._explained += 1
        if self._explained <= MAX_EXPLAINED:
            healthy = None if run is self.given else self._healthy
            blamed = findings.explain(self._export, self._subject, run, healthy)
            cause = blamed.finding.at if blamed.module is None else blamed.module
            self.blamed.setdefault(cause, (blamed, run.variant.feeds))


def _trial(varied: str, run: Compared) -> SizeTrial:
    errors = (found.max_abs_error for found in run.comparisons.values() if found.is_measured)
    return SizeTrial(varied, run.variant.sizes, run.match, max(errors, default=None))


def _non_finite(results: Arrays) -> set[str]:
    return {p for p, a in results.items() if is_float(a) and not np.isfinite(widened(a)).all()}
