"""These tests run real runtimes, which have to be fetched or installed first."""

import os

import pytest

from tests.diff.conftest import diff
from tests.repair.conftest import repair
from tests.runtime.conftest import run
from tests.support import ROOT

__all__ = ["diff", "repair", "run"]


@pytest.fixture(autouse=True)
def runtimes(folder, monkeypatch):
    """One cache for all tests, which later runs use again. A runtime that is missing fails them."""
    if not os.environ.get("TEST_BACKENDS"):
        pytest.skip("it fetches or needs another runtime: run `make test-backends`")
    monkeypatch.setenv("XDG_CACHE_HOME", str(ROOT / ".venv" / "cache"))
    from onnxdoctor.runtime.worker import pool

    while pool._idle:  # one that an earlier test started would look in that test's cache
        pool._idle.pop().stop()
