"""Whether a model meets its gates, and how it falls short if it does not."""

from math import inf
from typing import NamedTuple

from onnxdoctor.core.comparison import Comparison, agree


class Verdict(NamedTuple):
    """A model's result on one set of samples."""

    outputs: dict[str, Comparison]
    failure: str | None = None  # the runtime's message, if the model did not run
    missed: tuple[str, ...] = ()  # a message for each gate on the answers that was missed

    @property
    def passes(self) -> bool:
        return agree(self.outputs) is True and not self.missed

    @property
    def shortfall(self) -> str:
        if self.failure:
            return f"it does not run: {self.failure}"
        if self.missed:
            return self.missed[0]
        wrong = (
            f"for `{n}`, {c.reason or c.detail}"
            for n, c in self.outputs.items()
            if c.match is False
        )
        return next(wrong, "no output has numbers that can be compared")


class Accuracy(NamedTuple):
    """A model's results on the samples that the search used, and on those held out."""

    searched: Verdict
    held_out: Verdict  # empty if no samples are held out, or they have nothing to compare

    @property
    def passes(self) -> bool:
        return (
            self.searched.passes
            and not (self.held_out.failure or self.held_out.missed)
            and agree(self.held_out.outputs) is not False
        )

    @property
    def shortfall(self) -> str:
        if self.searched.passes:
            return f"on the held-out samples, {self.held_out.shortfall}"
        return self.searched.shortfall

    @property
    def error(self) -> float:
        """The error by which models are ranked, on the held-out samples if there are any.

        It is the largest error among the outputs that are scores, or among all if none is.
        """
        outputs = (self.held_out.outputs or self.searched.outputs).values()
        scores = [found for found in outputs if found.agreement] or outputs
        return max((found.error for found in scores), default=inf)
