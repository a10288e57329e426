"""Chooses the nodes that stay in float32: first by their values, and then by trial runs."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Generator, Iterator, Sequence

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import tensors
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.repair.float16.ids import carrying_ids
from onnxdoctor.repair.float16.masks import clamped
from onnxdoctor.repair.float16.mixing import Mixer
from onnxdoctor.repair.float16.ranges import HEADROOM, Ranges, ranges_of
from onnxdoctor.repair.float16.slots import counting, deciding_in_half
from onnxdoctor.repair.reference import Reference
from onnxdoctor.repair.results import RepairStep
from onnxdoctor.repair.samples import Samples
from onnxdoctor.repair.search import Choice, cheapest
from onnxdoctor.repair.workspace import Feeds, Workspace
from onnxdoctor.rewrite.rounding import LARGEST
from onnxdoctor.runtime.execution.halves import HalfModel
from onnxdoctor.support.wording import plural, series

NEGLIGIBLE = 1e-6  # a harm, which is a squared error, that is too small to matter


def mixed_models(
    workspace: Workspace, subject: Subject, reference: Reference, *, converts: bool
) -> Generator[tuple[Model, RepairStep], None, None]:
    """Yields mixed-precision models, each with more in float32 than the last.

    Masks are clamped first, unless that changes the outputs.
    """
    model, masks = clamped(subject.analysis, workspace.store)
    analysis = analyse(model) if masks else subject.analysis
    if masks and not _is_harmless(workspace, reference, subject.analysis, analysis):
        analysis, masks = subject.analysis, []
    with workspace.runner(analysis.model) as runner:
        ranges = ranges_of(
            runner, analysis, _searched(workspace, reference.samples), converts=converts
        )
    plan = _Widths(
        workspace, Mixer(ranges.analysis, workspace.store, converts=converts), reference, ranges
    )
    yield from ((plan.model(choice), plan.step(choice, masks)) for choice in plan.choices())


def _searched(workspace: Workspace, samples: Samples) -> Iterator[Feeds]:
    for count, number in enumerate(samples.searched, 1):
        workspace.progress(f"looking for large values: sample {count} of {len(samples.searched)}")
        yield samples[number].feeds


def _is_harmless(workspace: Workspace, reference: Reference, *forms: Analysis) -> bool:
    """Returns whether clamping the masks leaves the model about as accurate as it was.

    `forms` are the model before and after. Both run with no rounding to float16.
    """
    harms = []
    for analysis in reversed(forms):
        half = HalfModel(analysis)
        with workspace.side(half.rounding(()) if half else analysis.model, optimised=False) as side:
            harms.append(reference.harm(side))
        if harms[0] <= NEGLIGIBLE:
            return True
    return harms[0] <= 1.1 * harms[1]


class _Widths:
    """The ladders for `search.cheapest`, with two rungs for each node.

    On the lower rung the node is float16, or only its weights are if it must compute in float32. On
    the upper rung the node and its weights are float32. A node must compute in float32 if its
    values are too large, it counts positions, it carries ids, or the backend fails on it.
    """

    def __init__(
        self, workspace: Workspace, mixer: Mixer, reference: Reference, ranges: Ranges
    ) -> None:
        self._workspace, self._mixer, self._reference = workspace, mixer, reference
        narrow = dict.fromkeys(mixer.narrow)
        unfit = (
            n for n in narrow if not all(mixer.halved(*weight) for weight in mixer.weights_of(n))
        )
        self._large, self._scaled = {*ranges.large, *unfit} & narrow.keys(), ranges.scaled
        fixed = deciding_in_half(mixer.analysis)
        self._counting = [node for node in counting(mixer.analysis) - fixed if node in narrow]
        self._ids = carrying_ids(mixer.analysis) & narrow.keys() - {*self._counting}
        self._wide = {*self._large, *self._counting, *self._ids}
        settled = fixed | self._wide
        self._failing = self._find_failing([n for n in narrow if n not in settled])
        self._wide.update(self._failing)
        sizes = {n: sum(tensors.needed_entries(t) for _, t in mixer.weights_of(n)) for n in narrow}
        self._sites = [n for n in narrow if n not in fixed and (sizes[n] or n not in self._wide)]
        total = sum(sizes.values()) or 1
        self.costs = [(0.0, 1 / len(narrow) + sizes[node] / total) for node in self._sites]

    def _find_failing(self, candidates: list[Node]) -> list[Node]:
        """Finds, by bisection, the nodes that the backend cannot run in float16.

        The accuracy trials may only simulate float16, and would miss those. Once two nodes of one
        operator have failed, all its nodes are assumed to fail.
        """
        feeds, found = self._reference.samples[0].feeds, list[Node]()

        def runs(count: int) -> bool:
            model = self._mixer.mixed({*self._wide, *found, *candidates[:count]}, self._ids)
            return self._workspace.runs(model, feeds)

        if runs(0) or not runs(len(candidates)):
            return []
        while True:
            self._workspace.progress("looking for the nodes that the runtime fails on")
            node = candidates[bisect_left(range(1, len(candidates)), True, key=runs)]
            is_second = any(other.op_type == node.op_type for other in found)
            found += [
                n for n in candidates if n is node or (is_second and n.op_type == node.op_type)
            ]
            candidates = [other for other in candidates if other not in found]
            if not candidates or runs(0):
                return found

    def choices(self) -> Iterator[Choice]:
        """Yields the choices to verify. The first needs no search, and is usually good enough."""
        yield (bottom := (0,) * len(self._sites))
        yield from (
            choice for choice in cheapest(self, self._workspace.progress) if choice != bottom
        )

    def _exact(self, choice: Choice) -> list[Node]:
        return [node for node, rung in zip(self._sites, choice, strict=True) if rung]

    def model(self, choice: Choice) -> Model:
        return self._mixer.mixed(self._wide, {*self._exact(choice), *self._ids})

    def harm(self, choice: Choice) -> float:
        with self._workspace.as_deployed(self.model(choice)) as side:
            return self._reference.harm(side)

    def holds(self, choice: Choice) -> bool:
        with self._workspace.as_deployed(self.model(choice)) as side:
            searched = self._reference.samples.searched
            return self._reference.verdict(side, searched, with_margin=True).passes

    def step(self, choice: Choice, masks: Sequence[str]) -> RepairStep:
        exact, narrow = {*self._exact(choice)}, self._mixer.narrow
        kept = [node for node in narrow if node in self._wide or node in exact]
        counts = {
            f"whose values pass {LARGEST / HEADROOM:,.0f}": len(self._large),
            "that count positions or sizes": len({*self._counting} - self._large),
            "that may carry ids": len(self._ids - self._large),
            "that the runtime otherwise fails on": len(self._failing),
            "that trials found to need it": len(exact - self._wide),
        }
        reasons = series(f"{count:,} {why}" for why, count in counts.items() if count)
        change = f"{len(narrow) - len(kept):,} of {plural(len(narrow), 'node')} compute in float16"
        change = change if narrow else "took out the casts to float16 and back"
        if kept:
            change += f"; float32 is kept for {reasons}"
        if masks:
            change += f"; clamped {plural(len(masks), 'mask or limit', 'masks or limits')}"
        if self._scaled:
            change += f"; scaled {plural(self._scaled, 'product')} down and back"
        export = "keep those nodes out of a conversion to float16"
        places = tuple(node.location() for node in kept)
        keeps_all = 0 < len(narrow) == len(kept)
        notes = ("no node can stay in float16, so nothing is gained",) if keeps_all else ()
        return RepairStep("float16", change, "", export if kept else None, places, notes)
