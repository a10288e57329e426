"""Finds the fewest slips whose undoing makes a model's outputs agree with the expected ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice, permutations
from typing import NamedTuple

import numpy as np

from onnxdoctor.comparison.side import Values
from onnxdoctor.examination.slips.table import SLIPS, Known, Slip, Where
from onnxdoctor.inference.roles.kinds import InputKind
from onnxdoctor.lint.cures import alternatives
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model.arrays import Array, is_float, is_uniform, widened
from onnxdoctor.model.graph import Node
from onnxdoctor.model.statistics import finite
from onnxdoctor.runtime.execution.run import Execution, run_all
from onnxdoctor.runtime.execution.runner import Runner
from onnxdoctor.runtime.values import Value, tensors_in
from onnxdoctor.support.wording import quoted, series

# The rounds of the search, in order. Each says whether a node is edited, how many slips in the
# inputs are undone, and whether to try only the slips that the inputs' values make likely.
_ROUNDS = ((0, 1, False), (1, 0, False), (0, 2, True), (0, 3, True), (0, 2, False), (1, 1, True))
MAX_SLIPS = 3
MAX_EDITS = 60  # how many edits of nodes are tried; each needs a session of its own
LEAST_RUNS, MOST_RUNS, SECONDS = 25, 1500, 10  # as many runs as fit in SECONDS, within these bounds
# Among hundreds of trials, one may match a label or a few numbers by chance. So with up to
# FEW_NUMBERS numbers the match must be very close, and labels count only in groups of FEW_LABELS.
FEW_NUMBERS, FEW_LABELS = 3, 32
EXACTLY = 2e-5  # the relative error that is allowed when there are only a few numbers

Steps = tuple[Slip, ...]


class Cause(NamedTuple):
    undone: tuple[str, ...]  # what was changed; each phrase completes "with ..."
    cures: tuple[str, ...]
    slips: int
    node: Node | None = None

    def __str__(self) -> str:
        return f"with {series(self.undone)}"


class Edit(NamedTuple):
    node: Node
    way: alternatives.Way


@dataclass
class SlipSearch:
    runner: Runner
    subject: Subject
    feeds: Values
    outputs: Values  # the model's outputs on `feeds`
    expected: Values
    agrees: Callable[[str, Value], bool]  # whether a value is what is expected of the named output
    _runs: int = field(default=0, init=False)
    _seen: dict[Edit | None, set[bytes]] = field(default_factory=dict, init=False)

    def causes(self) -> list[Cause]:
        """Returns the explanations with the fewest slips that made the outputs agree in a run.

        If there are several, these inputs cannot tell them apart.
        """
        found = [*filter(None, [self._explanation(None, (), self.outputs, MAX_SLIPS)])]
        for edited, size, only_likely in _ROUNDS:
            for edit in self._edits if edited else [None]:
                most = min((cause.slips for cause in found), default=MAX_SLIPS)
                # Once a cause is found, combinations of slips are tried only if they are likely.
                is_needless = found and size > 1 and not only_likely
                is_placed = edit and any(cause.node and cause.slips == 1 for cause in found)
                if edited + size <= most and not (is_needless or is_placed):
                    found += self._trials(edit, size, most, only_likely=only_likely)
        least = min((cause.slips for cause in found), default=0)
        found = [cause for cause in found if cause.slips == least]
        # Editing a node and making the same change to its output are one cause, so keep the edit.
        return [cause for cause in found if cause.node][:1] or found

    def _trials(
        self, edit: Edit | None, size: int, most: int, *, only_likely: bool
    ) -> Iterator[Cause]:
        """Yields the causes that have `size` slips in the inputs, and up to `most` slips in all."""
        if not self.runner.time_left or (size and not self._may_run):
            return
        with ExitStack() as sessions:
            runner = self.runner
            if edit:
                runner = sessions.enter_context(
                    Runner(edit.way.edit().done(), runner.backend, runner.time_left)
                )
            for steps, changed in self._fed(size, self._seen.setdefault(edit, set()), only_likely):
                self._runs += bool(size)
                cause = self._explanation(
                    edit, steps, runner.run({**self.feeds, **changed}).values, most
                )
                if cause:
                    yield cause
                if not self._may_run:
                    break

    @property
    def _may_run(self) -> bool:
        return (
            bool(self._data and self._evidence and self.runner.time_left)
            and self._runs < self._most_runs
        )

    @cached_property
    def _most_runs(self) -> float:
        return min(
            max(SECONDS / (self.runner.run(self.feeds).seconds or SECONDS), LEAST_RUNS), MOST_RUNS
        )

    @cached_property
    def _evidence(self) -> int:
        """How many of the expected numbers can tell inputs apart. Scores near 0 or 1 cannot."""
        count = 0
        for array in (t for value in self.expected.values() for t in tensors_in(value)):
            if is_float(array):
                x = finite(np.abs(widened(array)))
                count += np.unique(x[(x > 1e-3 * x.max(initial=0)) & (np.abs(x - 1) > 1e-2)]).size
            elif not is_uniform(array):
                count += array.size // FEW_LABELS * (FEW_NUMBERS + 1)
        return count

    def _agrees_exactly(self, name: str, value: Value) -> bool:
        pairs = zip(tensors_in(value), tensors_in(self.expected[name]), strict=False)
        return self.agrees(name, value) and all(
            _is_close(widened(a), widened(e), EXACTLY, EXACTLY) for a, e in pairs if is_float(e)
        )

    @cached_property
    def _data(self) -> dict[str, Array]:
        """The data inputs that a slip could be in: only the pictures, if there are any."""
        kinds = self.subject.roles.kinds
        data = {
            name: value
            for name, value in self.feeds.items()
            if isinstance(value, np.ndarray)
            and value.size > 1
            and kinds.get(name) is InputKind.DATA
            if is_float(value) or value.dtype == np.uint8
        }
        return {name: value for name, value in data.items() if value.ndim >= 3} or data

    def _fed(
        self, size: int, seen: set[bytes], only_likely: bool
    ) -> Iterator[tuple[Steps, dict[str, Array]]]:
        """Yields each sequence of `size` slips, with the inputs that undoing it changes.

        Inputs that are in `seen` are skipped, and the others are added to it.
        """
        if not size:
            yield (), {}
            return
        seen.add(b"".join(map(_fingerprint, self._data.values())))
        for steps in _sequences(Where.INPUT, size):
            changed = {}
            for name, given in self._data.items():
                made = _undone(steps, given, Known(), only_likely=only_likely)
                if made is not None and _fits(made, given):
                    changed[name] = made.astype(given.dtype)
            if changed and (mark := b"".join(map(_fingerprint, changed.values()))) not in seen:
                seen.add(mark)
                yield steps, changed

    @cached_property
    def _edits(self) -> list[Edit]:
        return [*islice(self._each_edit(), MAX_EDITS)]

    def _each_edit(self) -> Iterator[Edit]:
        analysis, main = self.subject.analysis, self.subject.model.main
        wrong = [n for n in self.expected if not self.agrees(n, self.outputs[n])]
        is_reordered = any(_has_same_elements(self.outputs[n], self.expected[n]) for n in wrong)
        for node in reversed(main.in_order(main.upstream(main.makers(wrong)))):
            value = analysis.value(main, node.outputs[0])
            is_idle = (node.op_type == "Transpose" and not is_reordered) or (
                node.op_type.endswith("Softmax") and node.outputs[0] not in main.outputs
            )
            if value and value.from_data and not is_idle:
                seen = self._operand(node) if node.op_type.startswith("TreeEnsemble") else None
                yield from (
                    Edit(node, way) for way in alternatives.ways_of(analysis.visit(node), seen)
                )

    def _operand(self, node: Node) -> Array | None:
        name = node.inputs[0]
        side = Execution(self.subject.model, self.runner.backend, self.feeds, self.runner.time_left)
        found = (
            self.feeds[name]
            if name in self.feeds
            else run_all(side.only([name]))[0].values.get(name)
        )
        return found if isinstance(found, np.ndarray) else None

    def _explanation(
        self, edit: Edit | None, steps: Steps, outputs: Values, most: int
    ) -> Cause | None:
        """Returns the cause if every output is as expected once its own slips are undone, or
        None."""
        undone, cures = [], [slip.cure for slip in steps]
        if edit:
            undone, cures = [f"{edit.node.label} {edit.way.trial}"], [edit.way.remedy, *cures]
        if steps:
            undone.append(
                f"{quoted(self._changed_by(steps))} {' and then '.join(s.undone for s in steps)}"
            )
        moved, after = dict[str, str](), dict[Steps, list[str]]()
        for name in self.expected:
            if (
                not outputs
                or (
                    found := self._source_of(
                        name, outputs, most - len(steps) - bool(edit), bool(steps)
                    )
                )
                is None
            ):
                return None
            source, slips = found
            moved |= {name: source} if source != name else {}
            after.setdefault(slips, []).append(source)
        if moved:
            pairs = series(f"`{source}` for `{name}`" for name, source in moved.items())
            undone.append(f"the outputs taken in another order ({pairs})")
            cures.append("name the outputs in the order in which the source returns them")
        for slips, names in after.items():
            undone += (
                [f"{quoted(names)} {' and then '.join(s.undone for s in slips)}"] if slips else []
            )
            cures += (slip.cure for slip in slips)
        count = (
            bool(edit) + len(steps) + bool(moved) + len({slip for slips in after for slip in slips})
        )
        return Cause(tuple(undone), tuple(dict.fromkeys(cures)), count, edit.node if edit else None)

    def _changed_by(self, steps: Steps) -> list[str]:
        return [name for name, x in self._data.items() if _undone(steps, x, Known()) is not None]

    def _source_of(
        self, name: str, outputs: Values, most: int, is_guess: bool
    ) -> tuple[str, Steps] | None:
        """Returns the output that gives what is expected of `name`, and the slips to undo in it."""
        agrees = self._agrees_exactly if is_guess and self._evidence <= FEW_NUMBERS else self.agrees
        if agrees(name, outputs[name]):
            return name, ()
        expected = self.expected[name]
        if not isinstance(expected, np.ndarray):
            return None
        known, caches = Known(expected, self._mask), self.subject.roles.cache_outputs
        sources = [name, *(other for other in outputs if other != name and other not in caches)]
        may_slip = is_float(expected) and not np.iscomplexobj(expected) and name not in caches
        for size in range(min(most, 2) + 1 if may_slip else 1):
            for source in sources:
                if not isinstance(value := outputs[source], np.ndarray):
                    continue
                for steps in _sequences(Where.OUTPUT, size) if is_float(value) or not size else ():
                    made = _undone(steps, value, known, only_likely=True) if steps else value
                    if (
                        made is not None
                        and _is_near(made, expected)
                        and agrees(name, made.astype(value.dtype))
                    ):
                        return source, steps
        return None

    @cached_property
    def _mask(self) -> Array | None:
        found = next((self.feeds.get(name) for name in self.subject.roles.masks), None)
        return found if isinstance(found, np.ndarray) else None


def _sequences(where: Where, size: int) -> Iterator[Steps]:
    """Yields the sequences of `size` slips of different kinds.

    An input's slips are tried in every order, and an output's only in the order of the table.
    """
    slips = [slip for slip in SLIPS if slip.where is where]
    orders = permutations(slips, size) if where is Where.INPUT else combinations(slips, size)
    return (steps for steps in orders if len({slip.kind for slip in steps}) == size)


@np.errstate(all="ignore")
def _undone(steps: Steps, value: Array, known: Known, *, only_likely: bool = False) -> Array | None:
    if not value.size or value.dtype.kind == "c":
        return None
    x = value.astype(np.float64) if value.size < 1 << 20 else widened(value)
    try:
        for slip in steps:
            if only_likely and not slip.is_likely(x):
                return None
            x = slip.undo(x, known)
    except (ValueError, IndexError):
        return None
    return x


def _fits(changed: Array, given: Array) -> bool:
    if not np.isfinite(changed).all():
        return False
    return is_float(given) or bool(np.array_equal(changed.astype(given.dtype), changed))


def _fingerprint(x: Array) -> bytes:
    """Returns a fingerprint that is usually equal for arrays that differ only by rounding."""
    some = widened(x).reshape(-1)[np.random.default_rng(0).integers(0, x.size, 64)]
    return repr(x.shape).encode() + " ".join(f"{n:.3g}" for n in some.tolist()).encode()


@np.errstate(all="ignore")
def _is_near(made: Array, expected: Array) -> bool:
    """Whether the arrays are roughly alike. This quick test saves most full comparisons."""
    if made.shape != expected.shape or not is_float(expected):
        return bool(made.shape == expected.shape)
    ours, theirs = (widened(x).reshape(-1)[:1024] for x in (made, expected))
    sound = np.isfinite(theirs)
    return bool(np.linalg.norm(ours[sound] - theirs[sound]) <= 0.5 * np.linalg.norm(theirs[sound]))


@np.errstate(all="ignore")
def _has_same_elements(actual: Value, expected: Value) -> bool:
    if not isinstance(actual, np.ndarray) or not isinstance(expected, np.ndarray):
        return False
    if actual.shape != expected.shape or {actual.dtype.kind, expected.dtype.kind} & {*"OU"}:
        return bool(actual.shape != expected.shape)
    ours, theirs = (np.sort(widened(x), axis=None) * 1.0 for x in (actual, expected))
    return _is_close(ours, theirs, 1e-2, 1e-3)


def _is_close(actual: Array, expected: Array, of_each: float, of_largest: float) -> bool:
    largest = finite(np.abs(expected)).max(initial=0)
    return bool(np.allclose(actual, expected, rtol=of_each, atol=of_largest * largest))
