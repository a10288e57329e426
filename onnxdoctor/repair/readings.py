"""Chooses among the readings of a traced graph.

A reading says which of the graph's numbers are constants and which are formulas of the input sizes.
One is chosen only if all the readings that known outputs do not rule out give the same results.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from onnxdoctor.comparison.pair import Pair
from onnxdoctor.comparison.policy import Policy
from onnxdoctor.comparison.samples import Comparator
from onnxdoctor.comparison.side import Sample
from onnxdoctor.core.comparison import agree
from onnxdoctor.lint.cures import Cure, Cures, IncurableError, Reading
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.graph import Model
from onnxdoctor.repair.reference import Reference
from onnxdoctor.repair.workspace import Workspace
from onnxdoctor.runtime.inputs.choose import CannotGenerateError, Chooser
from onnxdoctor.runtime.inputs.recipes import USUAL
from onnxdoctor.runtime.options import InputSource
from onnxdoctor.support.wording import series

MAX_LISTED = 4  # the most places in the graph that one message names
SMALL = 64  # a size below this is also tried at three times its value, which is still quick to run


class _Match(NamedTuple):
    """The result of comparing two models at sizes other than the traced ones."""

    agree: bool  # whether both run at some size, and agree wherever both run
    apart: str | None  # the first sizes at which they differ
    lead: int  # how many more of the sizes the second model runs at than the first


@dataclass
class ReadingChoice:
    workspace: Workspace
    subject: Subject
    reference: Reference | None

    def cures(self, offered: Cures) -> Iterator[Cure]:
        """Yields the offered cures, with each list of readings reduced to one cure.

        Raises IncurableError if readings remain that give different results.
        """
        for item in offered:
            self.workspace.require_time()
            if item is not None:
                yield item if isinstance(item, Cure) else self._choose(item)

    def _choose(self, readings: Sequence[Reading]) -> Cure:
        reference, is_open = self.reference, len(readings) > 1 or bool(readings[0].doubts)
        left: Iterable[tuple[Reading, Cure]] = ((each, each.cure()) for each in readings)
        # A model that has another fault too cannot match the reference yet, whichever reading is
        # right. So the only reading is tested only if the model matched before.
        if reference and (is_open or reference.accuracy(self.subject.model).passes):
            self.workspace.progress("trying each reading of the traced numbers")
            left = [pair for pair in left if self._is_right(reference, pair[1])]
            if not (readings := [reading for reading, _ in left]):
                raise IncurableError(
                    "no reading of the traced numbers as formulas of the sizes "
                    f"matches {reference.standard.against}"
                )
        others = iter(left)
        chosen, best = next(others)
        samples = self._other_sizes(best)
        for reading, cure in others:
            match = self._match(best.model, cure.model, samples, self._policies)
            if not match.agree:
                raise IncurableError(self._undecided(readings, match.apart))
            chosen, best = (reading, cure) if match.lead > 0 else (chosen, best)
        if any(reading.doubts for reading in readings) and not self._is_known_elsewhere(best):
            # A doubt may be about a size whose traced value the graph does not show.
            hidden = sorted(self.subject.analysis.sizes.keys() - best.traced.keys())
            sizes = [sample.name for sample in samples[:1]]
            sizes += [f"another {series(hidden)} than the example's"] if hidden else []
            raise IncurableError(self._undecided(readings, " and ".join(sizes)))
        notes = [f"{place} is read as {text}" for place, text in chosen.formulas.items()]
        return best._replace(notes=notes[-MAX_LISTED:] if is_open else [])

    @property
    def _policies(self) -> dict[str, Policy]:
        pair = Pair(self.subject.analysis, self.subject.analysis)
        outputs = self.subject.model.main.outputs
        return {name: replace(pair.policy(name), random=(None, None)) for name in outputs}

    def _is_right(self, reference: Reference, cure: Cure) -> bool:
        self.workspace.require_time()
        passes = reference.accuracy(cure.model).passes
        if passes and isinstance(reference.truth, Model):
            samples = self._other_sizes(cure)
            passes = self._match(reference.truth, cure.model, samples, reference.policies).agree
        if not passes:
            del reference.measured[cure.model]
        return passes

    def _is_known_elsewhere(self, cure: Cure) -> bool:
        """Returns whether the cure was checked against right outputs away from the traced sizes.

        A reference model runs at any size. Expected outputs count only if every traced size has
        another value in them; the batch is exempt unless it is the only one.
        """
        if self.reference is None or isinstance(self.reference.truth, Model):
            return self.reference is not None
        given = self.reference.samples.inputs(0).sizes.values
        traced = cure.traced.keys() - self.subject.roles.batch or cure.traced.keys()
        return all(given.get(name) != cure.traced[name] for name in traced)

    def _other_sizes(self, cure: Cure) -> list[Sample]:
        """Generates inputs at several sizes other than those that the model was traced with."""
        subject, found = self.workspace.subject(cure.model), {}
        chooser = Chooser(subject.analysis, InputSource(), subject.roles)
        for sizes in _sizes_near(cure.traced, subject):
            with suppress(CannotGenerateError):
                made = chooser.make(USUAL, sizes)
                taken = {name: made.sizes.values.get(name) for name in cure.traced}
                if taken != cure.traced:
                    name = series(f"{axis} = {size}" for axis, size in taken.items())
                    found[name] = Sample(name, made.values, is_optional=True)
        return [*found.values()]

    def _match(
        self, first: Model, second: Model, samples: Sequence[Sample], policies: Mapping[str, Policy]
    ) -> _Match:
        """Compares two models on the samples.

        A size at which one model fails is no disagreement, since the user would notice a failure.
        Only different results go unnoticed.
        """
        side, lead = self.workspace.side, 0
        with side(first, optimised=False) as ours, side(second, optimised=False) as theirs:
            comparator = Comparator(ours, theirs, policies, is_symmetric=True)
            for sample in samples:
                trial = comparator.add(sample)
                lead += bool(trial.expected.failure) - bool(trial.actual.failure)
                if any(judge.has_failed for judge in comparator.judges.values()):
                    return _Match(False, sample.name, lead)
        verdicts = {name: judge.verdict() for name, judge in comparator.judges.items()}
        return _Match(bool(agree(verdicts)), None, lead)

    def _undecided(self, readings: Sequence[Reading], sizes: str | None) -> str:
        """Returns a message that names the ambiguous numbers, and how the user can settle them."""
        places = dict.fromkeys(place for reading in readings for place in reading.formulas)
        ways = {p: {each.formulas.get(p, "a constant"): None for each in readings} for p in places}
        found = [f"{p} may be {series(ways[p], 'or')}" for p in places if len(ways[p]) > 1]
        found += dict.fromkeys(doubt for reading in readings for doubt in reading.doubts)
        more = f"; and so on, in {len(found)} places" if len(found) > MAX_LISTED else ""
        at = f", such as {sizes}" if sizes else ""
        decides = (
            "The outputs that are known fit them all, and those" if self.reference else "Outputs"
        )
        return (
            f"the graph can be read in several ways: {'; '.join(found[:MAX_LISTED])}{more}. "
            f"{decides} at one other size would decide{at}. "
            "Give them as --inputs with --expect, or give --reference"
        )


def _sizes_near(traced: Mapping[str, int], subject: Subject) -> Iterator[dict[str, int]]:
    """Yields five sets of sizes near the traced ones, chosen to tell formulas apart.

    The first set changes each length's remainders by 2 and by 3, which exposes rounding. Each
    length moves by another amount, so that two that were equal in the trace differ.
    """
    batch = traced.keys() & subject.roles.batch
    lengths = [name for name in traced if name not in batch]

    def steps(size: int, at: int) -> tuple[int, ...]:
        far = 3 * size + 1 if size < SMALL else size + 2
        return (
            size + 5 + 6 * at,
            (2 + at % 2) * size,
            size + 1 + at,
            far + at,
            max(2, size - 1 - at),
        )

    columns = {name: steps(traced[name], at) for at, name in enumerate(lengths)}
    columns |= {name: tuple(traced[name] + more for more in (2, 1, 3, 1, 5)) for name in batch}
    for sizes in zip(*columns.values(), strict=True):
        yield dict(zip(columns, sizes, strict=True))
