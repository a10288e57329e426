"""Follows docs/guide.md on the real model, step by step, and holds each output to what is shown."""

import re

import pytest

from scripts.generate_doc_outputs import GUIDE
from tests.support import needs_recent_oracle
from tests.test_docs import assert_can_be_followed


@pytest.fixture
def downloaded():
    pytest.importorskip("torch", reason="the guide exports from PyTorch")
    transformers = pytest.importorskip("transformers", reason="the guide's model needs it")
    name = re.search(r'^name = "(.*)"', GUIDE.read_text("utf-8"), re.M)[1]
    try:
        transformers.AutoTokenizer.from_pretrained(name)
        transformers.AutoModel.from_pretrained(name)
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")


@needs_recent_oracle
@pytest.mark.filterwarnings("ignore")
def test_the_guide_can_be_followed(downloaded, folder):
    """`scripts/generate_doc_outputs.py docs/guide.md` refreshes it."""
    assert_can_be_followed(GUIDE)
