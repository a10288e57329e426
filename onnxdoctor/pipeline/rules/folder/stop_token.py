"""One settings file has a stop token that the file used for generating lacks.

onnxruntime-genai stops at the `eos_token_id` of `genai_config.json`, and transformers at that of
`generation_config.json`. A chat model often ends its turn with a token of its own. If that one is
left out, the model answers and then goes on talking until the length limit.

## How to mend it

Make `eos_token_id` a list of all the stop tokens.
"""

from collections.abc import Iterator

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import WARNING, Rule
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.member import Member
from onnxdoctor.pipeline.settings_files import (
    CONFIG,
    GENERATION,
)
from onnxdoctor.support.wording import series

_KEY = "eos_token_id"


def check(member: Member) -> Iterator[Finding]:
    if not member.leads_generation:
        return
    settings, vocabulary = member.settings, member.vocabulary
    used, count = settings.of_generation(_KEY, (int, list)), member.ends.classes
    if used is None or (count and max(used.ids, default=0) >= count):  # `special-token` has it
        return
    others = (settings.find(file, _KEY, kind=(int, list)) for file in (GENERATION, CONFIG))
    claims = [(setting, setting.ids) for setting in others if setting]
    if end := vocabulary.special("eos_token"):
        claims.append((end[0], [end[1]]))
    lacking = {
        setting.place: (setting, tokens)
        for setting, ids in claims
        if (tokens := [n for n in ids if n not in used.ids and 0 <= n < (count or n + 1)])
    }
    if lacking:
        (first, _), *more = lacking.values()
        tokens = sorted({token for _, ids in lacking.values() for token in ids})
        message = (
            f"{used}, but {first}: generation does not stop at "
            f"{series(map(vocabulary.describe, tokens), 'or')}"
        )
        finding = member.finding(STOP_TOKEN, message, f"set {used.place} to {[*used.ids, *tokens]}")
        yield finding.with_notes(*(Related(str(setting)) for setting, _ in more))


STOP_TOKEN = Rule(__name__, WARNING, check)
