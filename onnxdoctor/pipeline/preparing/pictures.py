"""From a picture's file to its pixels."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from onnxdoctor.core.answers import Thumbnail
from onnxdoctor.core.settings import ImageSettings
from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.preparing.libraries import complaints_about, library
from onnxdoctor.pipeline.preparing.prepared import Frame, Prepared
from onnxdoctor.support.errors import DoctorError

if TYPE_CHECKING:
    from PIL.Image import Image

THUMBNAIL = 400  # pixels on its longer side
PADDING = 114  # the grey that YOLO's pictures are padded with in training
CROPPED = 0.875  # of the shorter side, as ImageNet's classifiers are evaluated


def read_picture(file: Path, notes: list[str], *, is_grey: bool) -> Image:
    """Upright, and without an alpha channel: as transformers loads it."""
    images, operations = library("PIL.Image"), library("PIL.ImageOps")
    with complaints_about(f"cannot read the picture `{file}`"):
        try:
            with images.open(file) as stored:
                picture: Image = operations.exif_transpose(stored)
        except images.UnidentifiedImageError:
            raise ValueError("it is damaged, or in a format that Pillow does not know") from None
        if picture.mode.startswith("I"):  # Pillow would clip 16 bits to 8, and not scale them
            picture = images.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
        if (
            picture.has_transparency_data
            and np.asarray(picture.convert("RGBA"))[..., 3].min() < 255
        ):
            notes.append(
                "transparency is dropped, as transformers does, so what lies under it shows"
            )
        return picture.convert("L" if is_grey else "RGB")


def add_processed(prepared: Prepared, ends: Ends, processor: Any) -> None:
    with complaints_about(f"the folder's preprocessor cannot prepare `{prepared.sample.name}`"):
        made = dict(processor(prepared.picture, return_tensors="np"))
        pixels = np.asarray(made.pop("pixel_values"))
    prepared.frame = Frame(0, 0, pixels.shape[-1], pixels.shape[-2])
    prepared.arrays |= {name: np.asarray(made[name]) for name in made.keys() & ends.inputs.keys()}
    _keep(prepared, ends, pixels)


def add_as_stated(prepared: Prepared, ends: Ends, stated: ImageSettings) -> None:
    assert prepared.picture is not None
    channels, *sides = ends.picture_shape
    height, width = stated.size or sides
    if not (isinstance(height, int) and isinstance(width, int)):
        raise DoctorError("the model takes pictures of any size; choose one with --image-size")
    picture, prepared.frame = _fitted(prepared.picture, width, height, stated.fit)
    pixels = np.atleast_3d(np.asarray(picture, np.float32))
    pixels = pixels[..., ::-1] if stated.channel_order == "bgr" else pixels
    takes_bytes = ends.inputs[ends.picture or ""].dtype == "uint8"
    scale = stated.scale or (1 if takes_bytes else 1 / 255)
    mean, std = stated.mean or (0,), stated.std or (1,)
    if channels == 1 and max(len(mean), len(std)) > 1:
        raise DoctorError("the model takes one channel; give one mean and one deviation")
    pixels = (pixels * scale - np.array(mean, np.float32)) / np.array(std, np.float32)
    if takes_bytes and (scale, *{*mean}, *{*std}) != (1, 0, 1):
        raise DoctorError(
            "the model takes bytes, from 0 to 255, so no scale, mean or deviation applies"
        )
    fit = {"crop": "cropped", "pad": "padded"}.get(stated.fit or "", "stretched")
    colours = "grey" if channels == 1 else (stated.channel_order or "rgb").upper()
    prepared.notes.append(
        f"pictures are {fit} to {height}×{width} in {colours}, scaled by {scale:.4g}, with a mean "
        f"of {_listed(mean)} and a deviation of {_listed(std)}"
    )
    _keep(prepared, ends, pixels.transpose(2, 0, 1)[None])


def _listed(numbers: tuple[float, ...]) -> str:
    return ",".join(f"{number:g}" for number in numbers)


def _fitted(picture: Image, width: int, height: int, fit: str | None) -> tuple[Image, Frame]:
    images = library("PIL.Image")
    ratios = width / picture.width, height / picture.height
    ratio = {"crop": max(ratios) / CROPPED, "pad": min(ratios)}.get(fit or "")
    wide, high = (
        (max(round(side * ratio), 1) for side in picture.size) if ratio else (width, height)
    )
    frame = Frame((width - wide) // 2, (height - high) // 2, wide, high)
    canvas: Image = images.new(picture.mode, (width, height), (PADDING,) * len(picture.mode))
    canvas.paste(
        picture.resize((wide, high), images.Resampling.BILINEAR), (int(frame.left), int(frame.top))
    )
    return canvas, frame


def _keep(prepared: Prepared, ends: Ends, pixels: Array) -> None:
    assert ends.picture is not None
    prepared.arrays[ends.picture] = np.moveaxis(pixels, 1, -1) if ends.has_channels_last else pixels


def thumbnail_of(picture: Image) -> Thumbnail:
    small, stream = picture.copy(), BytesIO()
    small.thumbnail((THUMBNAIL, THUMBNAIL))
    small.info.clear()  # a comment in the file must not travel with the report
    small.save(stream, "JPEG")
    return Thumbnail(stream.getvalue(), *picture.size)
