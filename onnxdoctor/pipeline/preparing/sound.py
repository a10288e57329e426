"""From a recording's file to its waveform, or to the features made from it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.preparing.libraries import complaints_about, library
from onnxdoctor.pipeline.preparing.prepared import Prepared
from onnxdoctor.support.errors import DoctorError

MAX_SECONDS = 120  # where the model states no limit: attention's memory grows with the square


def add_recording(prepared: Prepared, file: Path, ends: Ends, extractor: Any) -> None:
    assert ends.sound is not None
    with complaints_about("the folder's preprocessor has no usable `sampling_rate`"):
        rate, limit = int(extractor.sampling_rate), getattr(extractor, "chunk_length", None)
    waveform, seconds = _read(file, rate, limit or MAX_SECONDS)
    if limit and seconds > limit:
        prepared.cut = f"lasts {seconds:.1f} s, and the model takes {limit:g} s"
    elif not limit and seconds > MAX_SECONDS:
        raise DoctorError(
            f"`{file}` lasts {seconds:,.0f} s, and the limit is {MAX_SECONDS} s; split it"
        )
    with complaints_about(f"the folder's preprocessor cannot prepare `{prepared.sample.name}`"):
        made = extractor(waveform, sampling_rate=rate, return_tensors="np")
        prepared.arrays[ends.sound] = np.asarray(made[extractor.model_input_names[0]])
    prepared.arrays |= {name: np.asarray(made[name]) for name in made.keys() & ends.inputs.keys()}


def _read(file: Path, rate: int, limit: float) -> tuple[Array, float]:
    """Up to `limit` seconds, in one channel and at this rate; and the length of the whole."""
    soundfile, soxr = library("soundfile"), library("soxr")
    with complaints_about(f"cannot read the recording `{file}`"), file.open("rb") as stream:
        try:
            with soundfile.SoundFile(stream) as sound:
                frames = sound.read(int(limit * sound.samplerate), "float32", always_2d=True)
                seconds, own_rate = sound.frames / sound.samplerate, sound.samplerate
        except soundfile.LibsndfileError:
            raise ValueError("it is damaged, or is not WAV, FLAC, Ogg, MP3 or AIFF") from None
        if not frames.size or not np.isfinite(frames).all():
            raise ValueError("it has no sound" if not frames.size else "it holds NaN or Inf")
        mono = frames.mean(axis=1)
        return mono if own_rate == rate else soxr.resample(mono, own_rate, rate), seconds
