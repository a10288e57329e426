"""What the gates say of a model."""

from math import inf
from typing import NamedTuple

from onnxdoctor.core.comparison import Comparison


class Verdict(NamedTuple):
    outputs: dict[str, Comparison]
    failure: str | None = None

    @property
    def passes(self) -> bool:
        """A comparison that compared nothing is no pass."""
        matches = [found.match if found.compared else None for found in self.outputs.values()]
        return True in matches and all(found.match is not False for found in self.outputs.values())

    @property
    def shortfall(self) -> str:
        if self.failure:
            return f"it does not run: {self.failure}"
        wrong = (
            f"for `{n}`, {c.reason or c.detail}"
            for n, c in self.outputs.items()
            if c.match is False
        )
        return next(wrong, "no gate applies to an output that has numbers to compare")


class Accuracy(NamedTuple):
    searched: Verdict
    held_out: Verdict  # empty if there are no such samples, or they have nothing to compare

    @property
    def passes(self) -> bool:
        return self.searched.passes and (self.held_out.passes or not any(self.held_out))

    @property
    def shortfall(self) -> str:
        if self.searched.passes:
            return f"on the held-out samples, {self.held_out.shortfall}"
        return self.searched.shortfall

    @property
    def largest_error(self) -> float:
        errors = (found.error for verdict in self for found in verdict.outputs.values())
        return max(errors, default=inf)
