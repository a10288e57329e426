"""`id2label` has another number of labels than the graph has classes.

The scores are then shown under the wrong names, or under none. A detector may have one class more,
for "no object".

## How to mend it

Take `config.json` from the checkpoint that the graph was exported from.
"""

import re
from collections.abc import Iterator

from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.inference.roles import names
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.member import Member
from onnxdoctor.pipeline.settings_files import (
    CONFIG,
)
from onnxdoctor.support.wording import plural

# Their logits are over tokens or speakers, and config.json may still have the default labels.
_UNLABELLED = re.compile(r"ForCTC|XVector|MultipleChoice|ForPreTraining|NextSentence")


def check(member: Member) -> Iterator[Finding]:
    ends, settings = member.ends, member.settings
    labels, classes = len(settings.labels), ends.classes
    if not (member.is_lead and labels and classes) or member.leads_generation:
        return
    vocabulary = settings.of_decoder("vocab_size")
    is_of_tokens = classes in (ends.token_rows, vocabulary and vocabulary.value)
    if _UNLABELLED.search(settings.architecture) or (
        is_of_tokens and len(ends.shape(ends.logits)) == 3
    ):
        return
    has_boxes = any(map(names.BOXES.search, ends.outputs))
    is_binary = (classes, labels) == (1, 2)  # one logit, for a sigmoid
    if classes not in (labels, labels + has_boxes) and not is_binary:
        message = (
            f"`id2label` in `{CONFIG}` has {plural(labels, 'label')}, but `{member.file.name}` "
            f"scores {plural(classes, 'class', 'classes')}"
        )
        cure = f"take `{CONFIG}` from the checkpoint that the graph was exported from"
        yield member.finding(LABEL_COUNT, message, cure, ends.logits)


LABEL_COUNT = Rule(__name__, WARNING, check)
