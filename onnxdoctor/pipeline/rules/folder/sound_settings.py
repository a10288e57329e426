"""The feature extractor makes other mel bins or frames than the graph takes.

Whisper's encoder takes 80 or 128 mel bins, by 3,000 frames. The bins are `feature_size` in
`preprocessor_config.json`, and the frames follow from `chunk_length`, `sampling_rate` and
`hop_length`. With other values every run fails, so that is an error. A sampling rate or a count
of bins that only differs between two settings files is a warning.

## How to mend it

Take `preprocessor_config.json` from the checkpoint that the graph was exported from.
"""

from collections.abc import Iterator
from dataclasses import replace

from onnxdoctor.core.rule import ERROR, WARNING, Rule
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.member import Member
from onnxdoctor.pipeline.settings_files import (
    CONFIG,
    Setting,
)


def check(member: Member) -> Iterator[Finding]:
    ends, settings = member.ends, member.settings
    if not (member.takes_samples and ends.sound):
        return
    rate = settings.of_preprocessor("sampling_rate")
    bins = settings.of_preprocessor("num_mel_bins", "feature_size")
    sizes = ends.shape(ends.sound)[1:]
    fixed = [size for size in sizes if isinstance(size, int)] if len(sizes) == 2 else []
    takes = f"`{member.file.name}` takes {ends.inputs[ends.sound]}"
    chunk, hop, stride = map(settings.of_preprocessor, ("chunk_length", "hop_length", "stride"))
    frames = chunk.value * rate.value // hop.value if chunk and rate and hop and hop.value else None
    # One fixed axis alone may be of the frames, with the bins left free.
    if (
        bins
        and fixed
        and fixed != [frames]
        and bins.value * (stride.value if stride else 1) not in fixed
    ):
        yield _misfit(member, bins, f"{bins}, but {takes}")
    elif rate and frames and len(fixed) == 2 and frames not in fixed:
        made = f"{chunk and chunk.value} s at a `hop_length` of {hop and hop.value}"
        yield _misfit(member, rate, f"{rate}, so {made} make {frames:,} frames, but {takes}")
    else:
        for ours, key in ((rate, "sampling_rate"), (bins, "num_mel_bins")):
            if ours and (theirs := settings.find(CONFIG, key)) and theirs.value != ours.value:
                yield replace(_misfit(member, ours, f"{ours}, but {theirs}"), severity=WARNING)


def _misfit(member: Member, stated: Setting, message: str) -> Finding:
    cure = f"take `{stated.file}` from the checkpoint that the graph was exported from"
    return member.finding(SOUND_SETTINGS, message, cure, member.ends.sound)


SOUND_SETTINGS = Rule(__name__, ERROR, check)
