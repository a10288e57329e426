"""Chooses the nodes that stay in float32: first by their values, and then by trials."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from onnxdoctor.inference.analysis import Analysis
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import tensors
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.repair.float16.masks import clamped
from onnxdoctor.repair.float16.mixing import Mixer
from onnxdoctor.repair.float16.slots import counting
from onnxdoctor.repair.lab import Lab
from onnxdoctor.repair.results import Step
from onnxdoctor.repair.search import Choice, cheapest
from onnxdoctor.repair.yardstick import Yardstick
from onnxdoctor.runtime.precision.halves import HalfModel
from onnxdoctor.runtime.precision.regions import regions_of
from onnxdoctor.runtime.stepping import StepError
from onnxdoctor.support.wording import plural, series

HEADROOM = 2  # by which other inputs may make a value larger
NEGLIGIBLE = 1e-6  # harm: a squared error


def mixed_models(
    lab: Lab, subject: Subject, yardstick: Yardstick, *, converts: bool
) -> Iterator[tuple[Model, Step]]:
    """Each has more in float32 than the last."""
    model, masks = clamped(subject.analysis, lab.store)
    analysis = analyse(model) if masks else subject.analysis
    if masks and not _is_harmless(lab, yardstick, subject.analysis, analysis):
        analysis, masks = subject.analysis, []
    mixer = Mixer(analysis, lab.store, converts=converts)
    plan = _Plan(lab, mixer, yardstick)
    yield from ((plan.model(choice), plan.step(choice, masks)) for choice in plan.choices())


def _is_harmless(lab: Lab, yardstick: Yardstick, *forms: Analysis) -> bool:
    """Whether the clamped form is as good as the other, with nothing rounded in either."""
    harms = []
    for analysis in reversed(forms):
        half = HalfModel(analysis)
        with lab.session(half.rounding(()) if half else analysis.model, optimised=False) as run:
            harms.append(yardstick.harm(run))
        if harms[0] <= NEGLIGIBLE:
            return True
    return harms[0] <= 1.1 * harms[1]


class _Plan:
    """A ladder for each node: float16, or only its weights so; and all in float32."""

    def __init__(self, lab: Lab, mixer: Mixer, yardstick: Yardstick) -> None:
        self._lab, self._mixer, self._yardstick = lab, mixer, yardstick
        narrow = dict.fromkeys(mixer.narrow)
        self._large = [node for node in self._out_of_range() if node in narrow]
        self._counting = [node for node in counting(mixer.analysis) if node in narrow]
        self._wide = {*self._large, *self._counting}
        sizes = {n: sum(tensors.needed_entries(t) for _, t in mixer.weights_of(n)) for n in narrow}
        self._sites = [node for node in narrow if sizes[node] or node not in self._wide]
        total = sum(sizes.values()) or 1
        self.costs = [(0.0, 1 / len(narrow) + sizes[node] / total) for node in self._sites]

    def _out_of_range(self) -> dict[Node, None]:
        analysis, samples = self._mixer.analysis, self._yardstick.samples
        half, found = HalfModel(analysis, converted=self._mixer.converts), dict[Node, None]()
        for node in self._mixer.narrow:
            if not all(self._mixer.halved(*weight) for weight in self._mixer.weights_of(node)):
                found[node] = None
        with self._lab.runner(analysis.model) as runner:
            for count, number in enumerate(samples.searched, 1):
                self._lab.progress(
                    f"looking for large values: sample {count} of {len(samples.searched)}"
                )
                try:
                    regions = regions_of(runner, half, samples.feeds(number), HEADROOM)
                except StepError:  # the trials will find them, or say why the model does not run
                    break
                found |= {n: None for region in regions if region.overflows for n in region.nodes}
        return found

    def choices(self) -> Iterator[Choice]:
        """The first needs no trial, and is mostly the last."""
        yield (bottom := (0,) * len(self._sites))
        yield from (choice for choice in cheapest(self, self._lab.progress) if choice != bottom)

    def _exact(self, choice: Choice) -> list[Node]:
        return [node for node, rung in zip(self._sites, choice, strict=True) if rung]

    def model(self, choice: Choice) -> Model:
        return self._mixer.mixed(self._wide, {*self._exact(choice)})

    def harm(self, choice: Choice) -> float:
        with self._lab.as_deployed(self.model(choice)) as run:
            return self._yardstick.harm(run)

    def holds(self, choice: Choice) -> bool:
        with self._lab.as_deployed(self.model(choice)) as run:
            searched = self._yardstick.samples.searched
            return self._yardstick.verdict(run, searched, with_margin=True).passes

    def step(self, choice: Choice, masks: Sequence[str]) -> Step:
        exact, narrow = self._exact(choice), self._mixer.narrow
        kept = [node for node in narrow if node in self._wide or node in exact]
        counts = {
            f"whose values pass 1/{HEADROOM} of its range": len(self._large),
            "that count positions or sizes": len({*self._counting} - {*self._large}),
            "that lose too much by rounding": len({*exact} - self._wide),
        }
        reasons = series(f"{count:,} {why}" for why, count in counts.items() if count)
        change = f"{len(narrow) - len(kept):,} of {plural(len(narrow), 'node')} compute in float16"
        change += f"; float32 is kept for {reasons}" * bool(kept)
        change += f"; clamped {plural(len(masks), 'mask or limit', 'masks or limits')}" * bool(
            masks
        )
        export = "keep those nodes out of a conversion to float16; the JSON report lists them"
        places = tuple(node.location() for node in kept)
        return Step("float16", change, "", export if kept else None, places)
