"""`genai_config.json` names a file, an input or an output that is not there.

onnxruntime-genai finds the graph and its inputs and outputs by these names, and by its defaults
where the file gives none. It cannot generate if one is wrong.

## How to mend it

Correct the name in `genai_config.json`, or rename the value in the graph.
"""

import os
import re
from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.genai import DEFAULT_NAMES, named
from onnxdoctor.pipeline.member import Member
from onnxdoctor.pipeline.settings_files import (
    GENAI,
)
from onnxdoctor.support.wording import did_you_mean, quoted


def check(member: Member) -> Iterator[Finding]:
    settings = member.settings
    if not member.is_lead or not settings.find(GENAI, "model.decoder", kind=dict):
        return
    for half in ("decoder", "encoder"):
        stated = settings.find(GENAI, f"model.{half}.filename", kind=str)
        if stated and not any(
            os.path.lexists(os.path.join(p, stated.value)) for p in settings.places
        ):
            has = quoted(graph.name for graph in member.folder.graphs)
            yield member.finding(
                GENAI_NAME, f"{stated}, but the folder has only {has}", "correct it"
            )
    # With an encoder, a graph for embeddings or a pipeline, the decoder has other inputs.
    is_simple = len({graph.stem for graph in member.folder.graphs}) == 1
    if is_simple and not settings.find(GENAI, "model.decoder.pipeline", kind=list):
        yield from _missing_values(member)


def _missing_values(member: Member) -> Iterator[Finding]:
    ends, roles = member.ends, member.subject.roles
    optional = {"attention_mask": next(iter(roles.masks), None), "position_ids": roles.positions}
    for key in DEFAULT_NAMES:
        stated = named(member.settings, key)
        role = "input" if ".inputs." in stated.key else "output"
        there = [*(ends.inputs if role == "input" else ends.outputs)]
        # A name with `%d` is for each layer, though a hybrid model has it in only some.
        pattern = re.escape(stated.value).replace("%d", r"\d+")
        is_needed = optional.get(key, True) and ("%d" not in stated.value or ends.caches)
        if is_needed and not any(re.fullmatch(pattern, name) for name in there):
            nearest = did_you_mean(stated.value.replace("%d", "0"), there)
            is_default = not member.settings.find(GENAI, stated.key, kind=str)
            said = f"{stated} by default" if is_default else stated
            message = f"{said}, but `{member.file.name}` has no such {role}"
            yield member.finding(
                GENAI_NAME, message, f"name one of its {role}s{nearest or f': {quoted(there)}'}"
            )


GENAI_NAME = Rule(__name__, ERROR, check)
