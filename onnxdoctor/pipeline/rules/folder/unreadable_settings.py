"""A settings file of an export's folder cannot be read.

No library can load the folder, and nothing in the file can be held against the graphs.

## How to mend it

Fetch the file again, or correct it at the place that the message names. JSON allows no comments,
and no comma after the last entry.
"""

from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.member import Member
from onnxdoctor.pipeline.settings_files import (
    SMALL_FILES,
)


def check(member: Member) -> Iterator[Finding]:
    if member.is_lead:
        for file in SMALL_FILES:
            member.settings.content(file)
        _ = member.vocabulary
        for file, why in sorted(member.settings.faults.items()):
            message, cure = f"`{file}` cannot be read: {why}", "correct it, or fetch it again"
            yield member.finding(UNREADABLE_SETTINGS, message, cure)


UNREADABLE_SETTINGS = Rule(__name__, ERROR, check)
