"""Chooses a form for each quantised site, trying the choices in one session that can run any."""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator
from contextlib import ExitStack, closing
from functools import cache

import numpy as np

from onnxdoctor.comparison.pair import Pair
from onnxdoctor.comparison.side import ModelSide
from onnxdoctor.core.valuetypes import TensorType
from onnxdoctor.diff import static
from onnxdoctor.diff.running.locating import Survey
from onnxdoctor.diff.running.measuring import CannotWatchError
from onnxdoctor.diff.running.unchaining import rechained
from onnxdoctor.inference.analysis import Visit
from onnxdoctor.inference.assumptions import analyse
from onnxdoctor.lint.subject import Subject
from onnxdoctor.model import constants, tensors, writer
from onnxdoctor.model.graph import Model, Node
from onnxdoctor.model.onnx_api import pb
from onnxdoctor.model.types import to_proto
from onnxdoctor.repair.quantised import channels
from onnxdoctor.repair.quantised.floats import Donor
from onnxdoctor.repair.quantised.grafting import Graft, grafted, switched
from onnxdoctor.repair.quantised.sites import Site, sites_of
from onnxdoctor.repair.reference import NoTruthError, Reference
from onnxdoctor.repair.results import RepairStep
from onnxdoctor.repair.search import Choice, cheapest
from onnxdoctor.repair.work import Work, in_integers
from onnxdoctor.repair.workspace import Feeds, Workspace, fitted
from onnxdoctor.rewrite.insert import claim_name
from onnxdoctor.runtime.execution.run import Execution
from onnxdoctor.support.wording import plural, series

AS_IT_IS = Graft("unchanged")


class Restoration(ExitStack):
    """The search for a more accurate form of a quantised model.

    It is a context manager, which keeps the trial session open. The constructor raises NoTruthError
    if the model cannot be compared with the reference.
    """

    def __init__(
        self, workspace: Workspace, subject: Subject, source: Model, reference: Reference
    ) -> None:
        super().__init__()
        self._workspace, self._model, self._reference = workspace, subject.model, reference
        workspace.progress("matching the quantised nodes with the reference's")
        feeds = reference.samples[reference.samples.searched[0]].feeds
        self._survey = _survey(workspace, subject, source, feeds)
        self._plan = _Rungs(workspace, reference, self._survey, feeds)
        self._plan.side = self.enter_context(
            workspace.side(self._plan.switchable(), optimised=False)
        )

    def models(self, size_weight: float = 1) -> Generator[tuple[Model, RepairStep], None, None]:
        """Yields models that are more and more accurate, at more and more cost in size and speed.

        `size_weight` says how much a larger file counts against the loss of integer arithmetic.
        """
        plan, is_whole = self._plan, self._survey.b.model is self._model
        plan.size_weight = size_weight
        for choice in cheapest(plan, self._workspace.progress):
            model = plan.model(choice)
            yield model if is_whole else rechained(model), plan.step(choice)

    def first_that_passes(self, size_weight: float) -> tuple[Model, RepairStep] | None:
        with closing(self.models(size_weight)) as found:
            return next((pair for pair in found if self._reference.accuracy(pair[0]).passes), None)


def _survey(workspace: Workspace, subject: Subject, source: Model, feeds: Feeds) -> Survey:
    backend = workspace.backend.tuned(optimization="none")
    sides = (
        Execution(m, backend, fitted(feeds, m), workspace.require_time())
        for m in (source, subject.model)
    )
    pair = Pair(analyse(source), subject.analysis)
    try:
        return Survey(
            static.compare(source, subject.model).weights, next(sides), next(sides), pair, ()
        )
    except CannotWatchError as error:
        raise NoTruthError(
            f"the inner values of the two models cannot be compared: {error}"
        ) from None


class _Rungs:
    """The ladders for `search.cheapest`: the forms that each quantised site can take.

    In order, a site is unchanged, has per-channel scales, or computes in float with int8, float16
    or the reference's own weights.
    """

    side: ModelSide
    size_weight = 1.0

    def __init__(
        self, workspace: Workspace, reference: Reference, survey: Survey, feeds: Feeds
    ) -> None:
        self._reference, self._model = reference, survey.b.model
        self._source = survey.a.model.main
        self._taken, self._sites = set(self._model.taken_names), [*sites_of(survey)]
        donor, self._rungs = Donor(survey.a.model, self._model, workspace.store, self._taken), []
        for count, site in enumerate(self._sites, 1):
            workspace.progress(f"quantising anew: place {count:,} of {len(self._sites):,}")
            workspace.require_time()
            finer = channels.per_channel(site, workspace.store, self._taken)
            self._rungs.append([AS_IT_IS, *filter(None, [finer]), *donor.grafts(site)])
        self._flags = [
            [claim_name("passes", self._taken) for _ in rungs[1:]] for rungs in self._rungs
        ]
        work, size = Work(self._model, feeds), writer.stored_size(self._model)
        self._costs = [
            [_cost(site, graft, work, size) for graft in rungs]
            for site, rungs in zip(self._sites, self._rungs, strict=True)
        ]
        # Cached, since a second search with another `size_weight` tries many of the same choices.
        self.harm, self.holds = cache(self._harm), cache(self._holds)

    @property
    def costs(self) -> list[list[float]]:
        return [[self.size_weight * growth + lost for growth, lost in row] for row in self._costs]

    def switchable(self) -> Model:
        """Builds a model with every form of every site, and boolean inputs to choose among them."""
        ladders = zip(self._sites, self._rungs, self._flags, strict=True)
        flag = to_proto(TensorType("bool", ()))
        inputs = (
            pb.ValueInfoProto(name=name, type=flag) for names in self._flags for name in names
        )
        return grafted(self._model, (switched(*ladder, self._taken) for ladder in ladders), inputs)

    def model(self, choice: Choice) -> Model:
        return grafted(
            self._model, (rungs[at] for rungs, at in zip(self._rungs, choice, strict=True))
        )

    def _chosen(self, choice: Choice) -> ModelSide:
        ladders = zip(self._flags, choice, strict=True)
        flags = {
            name: np.array(at < rung) for names, rung in ladders for at, name in enumerate(names)
        }
        return self.side.fed_by(lambda feeds: {**feeds, **flags})

    def _harm(self, choice: Choice) -> float:
        return self._reference.harm(self._chosen(choice))

    def _holds(self, choice: Choice) -> bool:
        searched = self._reference.samples.searched
        return self._reference.verdict(self._chosen(choice), searched, with_margin=True).passes

    def step(self, choice: Choice) -> RepairStep:
        raised = [
            (site, rungs[at])
            for site, rungs, at in zip(self._sites, self._rungs, choice, strict=True)
            if at
        ]
        kinds = Counter(graft.kind for _, graft in raised)
        changes = series(f"{count:,} to {kind}" for kind, count in kinds.most_common())
        change = f"changed {len(raised):,} of {plural(len(self._sites), 'quantised place')}"
        if raised:
            change += f": {changes}"
        floats = [self._known_as(site) for site, graft in raised if graft.kind != channels.KIND]
        advice = ["quantise per channel"] if channels.KIND in kinds else []
        if floats:
            advice.append("leave those nodes out")
        places = tuple(node.location() for node in dict.fromkeys(floats))
        return RepairStep("quantization", change, "", series(advice) or None, places)

    def _known_as(self, site: Site) -> Node:
        """Returns the node by which a user would exclude this site in a quantiser's options.

        For a site that only rounds a value, that is the node which computes the value.
        """
        nodes = site.twins or self._source.makers(site.ends) or site.nodes
        return max(nodes, key=lambda node: _bytes([node]))


def _bytes(nodes: list[Node]) -> int:
    stored = {name: constants.named(node.graph, name) for node in nodes for name in node.inputs}
    return sum(tensors.needed_entries(tensor) for tensor in stored.values() if tensor)


def _cost(site: Site, graft: Graft, work: Work, size: int) -> tuple[float, float]:
    """Returns a graft's costs in size and in speed.

    They are the share by which the model grows, and the share of its multiply-accumulates that move
    from integers to floats.
    """
    if graft.kind in (AS_IT_IS.kind, channels.KIND):
        return 0.0, 0.0
    growth = sum(map(tensors.needed_entries, graft.tensors)) - _bytes(site.nodes)
    ends = {*site.ends.values()}
    if site.nodes[-1].op_type != "DequantizeLinear":
        ends = set()
    rounded = {
        name for node in site.nodes if node.op_type == "QuantizeLinear" for name in node.inputs[:1]
    }

    def is_lost(visit: Visit) -> bool:
        node = visit.node
        is_near = node in site.nodes or ends & {*node.inputs} or rounded & {*node.outputs}
        return bool(is_near) and in_integers(visit)

    return max(growth, 0) / size, work.share(is_lost) or 0
