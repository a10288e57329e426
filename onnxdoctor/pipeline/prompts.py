"""The tokens that a decoder starts from."""

from onnxdoctor.pipeline.decoding import Decoding
from onnxdoctor.pipeline.errors import UnknownTaskError
from onnxdoctor.pipeline.settings_files import CONFIG, GENERATION, SettingsFiles


def prompt_of(decoding: Decoding) -> list[int]:
    """Behind an encoder, the start token and those that the settings force after it."""
    settings = decoding.pipeline.settings
    if decoding.pipeline.encoder is None:
        return decoding.prepared.tokens
    start = settings.of_generation("decoder_start_token_id") or settings.of_generation(
        "bos_token_id"
    )
    if start is None:
        raise UnknownTaskError("no settings file has a `decoder_start_token_id`")
    if settings.find(GENERATION, "no_timestamps_token_id"):
        return _of_whisper(decoding, start.value)
    return [start.value, *(token for token in _forced(settings) if token is not None)]


def _forced(settings: SettingsFiles) -> list[int | None]:
    """The tokens from position 1 on. None leaves one to the model."""
    found = (settings.value(file, "forced_decoder_ids", kind=list) for file in (GENERATION, CONFIG))
    pairs = (pair for pair in next(filter(None, found), ()) if isinstance(pair, list) and pair[1:])
    return [pair[1] if type(pair[1]) is int else None for pair in pairs]


def _of_whisper(decoding: Decoding, start: int) -> list[int]:
    """The language, the task and "no timestamps". A language that is not stated is detected."""
    settings = decoding.pipeline.settings
    languages, tasks = (
        settings.value(GENERATION, key, kind=dict) or {} for key in ("lang_to_id", "task_to_id")
    )
    language, task = (settings.value(GENERATION, key, kind=str) for key in ("language", "task"))
    if language or task:
        rest = [_language_token(language, languages), tasks.get(task or "transcribe")]
    else:
        rest = _forced(settings)
    if languages and (not rest or rest[0] is None):
        scores = decoding.feed([start])
        decoding.restart()
        known = [token for token in languages.values() if token in range(len(scores))]
        rest[:1] = [max(known, key=lambda token: scores[token], default=None)]
    plain = settings.value(GENERATION, "no_timestamps_token_id")
    return [start, *(token for token in rest if token not in (None, plain)), plain]


def _language_token(language: str | None, languages: dict[str, int]) -> int | None:
    """A language is stated by its token, its code or its English name."""
    from onnxdoctor.pipeline.preparing.libraries import library

    codes = library("transformers.models.whisper.tokenization_whisper").TO_LANGUAGE_CODE
    name = (language or "").lower()
    return languages.get(name, languages.get(f"<|{codes.get(name, name)}|>"))
