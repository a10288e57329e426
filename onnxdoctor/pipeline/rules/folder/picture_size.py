"""The preprocessor makes pictures of a size that the graph does not take.

The graph may fix the size in its input, or in its nodes, as a vision transformer does with its
position embeddings. Either way every run fails, so that is an error. If the graph takes the size
only by stretching position embeddings that were learned for another, it is a warning.

## How to mend it

Set the size in `preprocessor_config.json` to the one that the graph was exported for, or export
again at the new size.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from onnxdoctor.core.diagnostics import Related
from onnxdoctor.core.rule import ERROR, WARNING, Rule
from onnxdoctor.inference.axes import plain_symbol, shape_in
from onnxdoctor.model.findings import Finding
from onnxdoctor.model.graph import Node
from onnxdoctor.pipeline.member import Member
from onnxdoctor.pipeline.settings_files import (
    CONFIG,
    Setting,
    SettingsFiles,
)

_SQUARE = re.compile(r"ViT|DeiT|Beit|ConvNext")  # processors that read one number as both sides
# With one of these, the size that comes out depends on more than the settings.
_ADAPTIVE = ("do_pad", "keep_aspect_ratio", "do_image_splitting", "do_thumbnail", "size_divisor")
# These are trained at one size. Others, such as DINOv2 and SegFormer, are meant for any.
_OF_ONE_SIZE = re.compile(r"^(ViT|DeiT|Beit|Data2VecVision)(For|Model)")


def check(member: Member) -> Iterator[Finding]:
    ends, settings = member.ends, member.settings
    if not (member.takes_samples and ends.picture and (made := _prepared_size(settings))):
        return
    stated, size = made
    said = f"{stated.place} makes pictures of {size[0]}×{size[1]}, but"
    trained = settings.find(CONFIG, "image_size", "vision_config.image_size", "encoder.image_size")
    cure = f"set {stated.place} to the size that the graph was exported for"
    cure += f", {trained.value}" if trained and (trained.value,) * 2 != size else ""
    _, *sides = ends.picture_shape
    if any(isinstance(side, int) and side != n for side, n in zip(sides, size, strict=True)):
        takes = f"`{member.file.name}` takes {ends.inputs[ends.picture]}"
        yield member.finding(PICTURE_SIZE, f"{said} {takes}", cure, ends.picture)
    elif node := _refuser(member, size):
        message = f"{said} this {node.op_type} of `{member.file.name}` cannot take that size"
        finding = Finding(PICTURE_SIZE, message, cure, node)
        yield finding.with_notes(Related(str(trained))) if trained else finding
    elif trained and (trained.value,) * 2 != size and _OF_ONE_SIZE.search(settings.architecture):
        finding = member.finding(PICTURE_SIZE, f"{said} {trained}", cure, ends.picture)
        yield replace(finding, severity=WARNING)


def _prepared_size(settings: SettingsFiles) -> tuple[Setting, tuple[int, int]] | None:
    """The height and width of every prepared picture, where the settings leave no doubt."""

    def value(*keys: str) -> object:
        found = settings.of_preprocessor(*keys, kind=(bool, int, float, str))
        return found and found.value

    if any(map(value, _ADAPTIVE)):
        return None
    crop = settings.of_preprocessor("crop_size", kind=(int, dict))
    crops = value("do_center_crop")
    if crop and crops is not False:  # where it is not stated, the default depends on the class
        return _sides(crop, is_square=True) if crops else None
    size = settings.of_preprocessor("size", kind=(int, dict))
    if size is None or value("do_resize") is False:
        return None
    kind = str(value("image_processor_type", "feature_extractor_type"))
    is_square = "ConvNext" in kind or (type(size.value) is int and _SQUARE.match(kind))
    return _sides(size, is_square=bool(is_square))


def _sides(stated: Setting, *, is_square: bool) -> tuple[Setting, tuple[int, int]] | None:
    table = stated.value if isinstance(stated.value, dict) else {"shortest_edge": stated.value}
    both = table.get("shortest_edge") if is_square else None
    height, width = table.get("height") or both, table.get("width") or both
    return (stated, (height, width)) if type(height) is type(width) is int else None


def _refuser(member: Member, size: tuple[int, int]) -> Node | None:
    """The first node that needs other sides than these."""
    shape = shape_in(member.subject.roles.inputs[member.ends.picture or ""])
    sides = map(plain_symbol, shape[1:3] if member.ends.has_channels_last else shape[2:])
    sizes = {side.name: n for side, n in zip(sides, size, strict=True) if side}
    if sizes and (batch := plain_symbol(shape[0])):
        sizes[batch.name] = 1
    for condition, node in member.subject.analysis.needs:
        needed = {symbol.name for symbol in condition.symbols}
        is_on_sides = needed <= sizes.keys() and not needed <= member.subject.roles.batch
        if is_on_sides and not condition.holds(sizes):
            return node
    return None


PICTURE_SIZE = Rule(__name__, ERROR, check)
