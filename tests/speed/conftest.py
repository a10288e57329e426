import pytest

from onnxdoctor.comparison import timing
from onnxdoctor.core.speed import Timing
from onnxdoctor.lint import profiled
from tests.diff.conftest import diff
from tests.repair.conftest import repair, samples
from tests.runtime.conftest import run

__all__ = ["diff", "repair", "run", "samples"]


@pytest.fixture
def any_share(monkeypatch):
    """A finding is made however little time its nodes took, so that no test rests on a clock."""
    monkeypatch.setattr(profiled.Profiled, "blames", _blames_any)


def _blames_any(self, kernels, least=0):
    self._explained.update(kernels)
    return bool(kernels)


@pytest.fixture
def clock(monkeypatch):
    """Puts a price list in the place of the timer: milliseconds for each operator of a model."""

    def set_prices(**prices):
        def in_turns(runs, *_):
            costs = (1 + sum(prices.get(n.op_type, 0) for n in run.model.nodes) for run in runs)
            return [Timing((cost / 1000,) * timing.MIN_ROUNDS, 0) for cost in costs]

        monkeypatch.setattr(timing, "in_turns", in_turns)

    return set_prices
