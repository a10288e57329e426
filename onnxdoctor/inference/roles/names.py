"""What exporters call their inputs and axes. No other module reads a meaning from such a name."""

import re
from collections.abc import Collection
from typing import NamedTuple


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


BATCH = _pattern(r"batch|^bs?z?$")
LENGTH_AXIS = _pattern(r"seq|len")
FEATURE_AXIS = _pattern(r"channel|feature|hidden|embed|heads|mel_?bins|(head|cache)_?(dim|size)")

MASK_LAST = _pattern(r"masks?([\W_](in|input|\d+|\dd))?\d*$")  # `attention_mask`, `mask.1`
MASK_WORD = _pattern(r"masks?(?![a-z])")  # also `mask_cls`, but not `masked_image`
TOKEN_MASK = _pattern(r"(attention|attn|pad|padding|input|src|source|text)_?mask|^masks?$")
ATTENTION_MASK = _pattern(r"attention")  # by convention, 1 in such a mask is a real token
PADDING_MARKS = _pattern(r"pad(ding)?_mask")  # by convention, 1 in such a mask is padding
GLOBAL_MASK = _pattern(r"global")  # Longformer marks the tokens that see all others with it

CACHE = _pattern(r"past|cache")
CROSS_ATTENTION = _pattern(r"encoder|cross")
KEYS_OR_VALUES = _pattern(r"past|cache|key|value|^[kv](_|\d|$)")
STATE = _pattern(r"state|hidden|^[hc](_?[n0]|_in)?$")
POSITIONS = _pattern(r"position|^pos(_|$)")
LENGTHS = _pattern(r"(^|_)(seq_?)?len(gth)?s?($|_)")
SAMPLE_RATE = _pattern(r"^sr$|sampl.*rate")
SETTING = _pattern(r"scale|speed|temperature|penalty")
AUDIO = _pattern(r"audio|wave|wav\b|speech|samples|signal|input_values")
FOR_DECODER = _pattern(r"^(decoder|tgt|target)")
EMBEDDINGS = _pattern(r"embed")

SCORES = _pattern(r"logit|prob|score|class|pred")
FEATURES = _pattern(r"embed|hidden|feat|pool|state|present|box")
PRESENT = _pattern(r"^present")
PAST = _pattern(r"^past")

# The ends of the graphs in an export's folder.
TOKEN_IDS = _pattern(r"input_ids|tokens?(_ids)?$")
TOKEN_TYPES = _pattern(r"token_type|segment_ids")
PIXELS = _pattern(r"pixel_values|^images?$")
SOUND = _pattern(r"audio|wave|wav\b|speech|signal|input_values|input_features|^mel")
ENCODED = _pattern(r"^encoder_(hidden_states|outputs)$")
ENCODER_MASK = _pattern(r"^encoder_\w*mask$")
LOGITS = _pattern(r"^((pred|lm)_)?logits$")
BOXES = _pattern(r"boxes")
POOLED = _pattern(r"^sentence_embedding$")
POOLER = _pattern(r"pooler")  # BERT's, which is not what sentence-transformers pools by
EMBEDDING_OUTPUT = _pattern(r"embed|hidden_state|feat")
OF_FIXED_WIDTH = _pattern(r"^(logits|last_hidden_state|\w+_embeddings?)$")


def inputs_fed_from(output: str) -> tuple[str, ...]:
    """The usual names of the input that takes a cache back: `past.0.key` for `present.0.key`."""
    return tuple(output.replace("present", word) for word in ("past_key_values", "past"))


def output_fed_to(past: str) -> str:
    return re.sub(r"^past(_key_values)?", "present", past)


def encoder_output_for(name: str, outputs: Collection[str]) -> str | None:
    """Which output of an encoder goes to this input of a decoder."""
    return next((n for n in (name, "last_hidden_state", *outputs) if n in outputs), None)


class CachePlace(NamedTuple):
    layer: int
    is_cross: bool
    is_value: bool  # or else it holds keys


def cache_place(name: str) -> CachePlace | None:
    """What a part of a KV cache holds, by an exporter's name or by its path in transformers.

    Those are such as `present.3.encoder.key`, `cache.layers.3.values`, and for the
    tuples of earlier releases `past_key_values.3.1`.
    """
    rest, is_cache = re.subn(r"(?i)^.*?(past_key_values|past|present|cache)", "", name)
    numbers = [*map(int, re.findall(r"\d{1,6}", rest))] if is_cache else []
    kinds = re.findall(r"key|value", rest)
    if len(numbers) == len(kinds) == 1:
        return CachePlace(numbers[0], bool(CROSS_ATTENTION.search(rest)), kinds == ["value"])
    if len(numbers) == 2 and not kinds and numbers[1] < 4:
        return CachePlace(numbers[0], numbers[1] > 1, numbers[1] % 2 == 1)
    return None
