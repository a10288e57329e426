"""What exporters call their inputs and axes. No other module reads a meaning from such a name."""

import re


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


def inputs_fed_from(output: str) -> tuple[str, ...]:
    """The usual names of the input that takes a cache back: `past.0.key` for `present.0.key`."""
    return tuple(output.replace("present", word) for word in ("past_key_values", "past"))
