"""What the gates say of a model."""

from math import inf
from typing import NamedTuple

from onnxdoctor.core.comparison import Comparison, agree


class Verdict(NamedTuple):
    outputs: dict[str, Comparison]
    failure: str | None = None
    missed: tuple[str, ...] = ()  # the gates on the answers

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
    searched: Verdict
    held_out: Verdict  # empty if there are no such samples, or they have nothing to compare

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
        """One number by which two models are ranked, from the held-out samples if there are any."""
        outputs = (self.held_out.outputs or self.searched.outputs).values()
        scores = [found for found in outputs if found.agreement] or outputs
        return max((found.error for found in scores), default=inf)
