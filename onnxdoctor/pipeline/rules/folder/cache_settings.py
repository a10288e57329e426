"""The settings state other layers, heads or a head size than the decoder's cache has.

Optimum, transformers.js and onnxruntime-genai make the empty cache from these numbers in
`config.json` or `genai_config.json`, and not from the graph. With a wrong one, the first step
fails, or the settings are those of another model.

## How to mend it

Take the settings from the checkpoint that the graph was exported from.
"""

import re
from collections.abc import Iterator

from onnxdoctor.core.rule import ERROR, Rule
from onnxdoctor.model.findings import Finding
from onnxdoctor.pipeline.member import Member
from onnxdoctor.pipeline.settings_files import (
    GENAI,
    Setting,
    SettingsFiles,
)
from onnxdoctor.support.wording import plural

_LAYERS = (
    "decoder_layers",
    "num_decoder_layers",
    "n_layer",
    "num_hidden_layers",
    "n_layers",
    "num_layers",
)
_QUERY_HEADS = (
    "decoder_attention_heads",
    "num_decoder_attention_heads",
    "n_head",
    "num_attention_heads",
    "n_heads",
    "num_heads",
)
# With one of these, not every layer keeps a cache, or the cache has another form than the heads.
_FEWER_LAYERS = (
    "num_kv_shared_layers",
    "hybrid_override_pattern",
    "layers_block_type",
    "cross_attention_layers",
)
_OTHER_HEADS = ("kv_lora_rank", "num_kv_heads", "multi_query_group_num", "attn_config")
_ANY = (int, str, list, dict)


def check(member: Member) -> Iterator[Finding]:
    if not member.is_lead or not member.ends.caches:
        return
    layers = {match[0] for name in member.ends.caches if (match := re.search(r"\d+", name))}
    for stated in _layer_settings(member.settings) if layers else ():
        has_idle = stated.value > len(layers) and _has_layers_without_cache(member.settings)
        if stated.value != len(layers) and not has_idle:
            yield _misfit(member, stated, f"has a cache for {plural(len(layers), 'layer')}")
    # Exporters order the axes of a cache in several ways, so a size may stand on any of them.
    shapes = {
        n: k.shape[1:] for n, k in member.ends.caches.items() if len(k.shape or ()) == 4 and k.shape
    }
    known = {n: shape for n, shape in shapes.items() if sum(type(s) is int for s in shape) >= 2}
    for stated in _head_settings(member.settings) if known else ():
        if not any(stated.value in shape for shape in known.values()):
            name = next(iter(known))
            yield _misfit(member, stated, f"gives `{name}` as {member.ends.caches[name]}", name)


def _layer_settings(settings: SettingsFiles) -> Iterator[Setting]:
    stated = settings.of_decoder(*_LAYERS), settings.find(GENAI, "model.decoder.num_hidden_layers")
    return filter(None, stated)


def _has_layers_without_cache(settings: SettingsFiles) -> bool:
    kinds, other = (
        settings.of_decoder("layer_types", kind=list),
        settings.of_decoder(*_FEWER_LAYERS, kind=_ANY),
    )
    is_hybrid = kinds and not {*map(str, kinds.value)} <= {"full_attention", "sliding_attention"}
    return bool(is_hybrid or (other and other.value))


def _head_settings(settings: SettingsFiles) -> Iterator[Setting]:
    stated = [
        settings.find(GENAI, "model.decoder.num_key_value_heads"),
        settings.find(GENAI, "model.decoder.head_size"),
    ]
    if not settings.of_decoder(*_OTHER_HEADS, kind=_ANY):
        shared = settings.of_decoder("multi_query", kind=bool)
        grouped = settings.of_decoder(
            "num_key_value_heads", "decoder_num_key_value_heads", "num_query_groups"
        )
        heads = None if shared and shared.value else grouped or settings.of_decoder(*_QUERY_HEADS)
        stated += heads, settings.of_decoder("head_dim", "d_kv")
    return filter(None, stated)


def _misfit(member: Member, stated: Setting, fact: str, value: str | None = None) -> Finding:
    message = f"{stated}, but `{member.file.name}` {fact}"
    cure = f"take `{stated.file}` from the checkpoint that the graph was exported from"
    return member.finding(CACHE_SETTINGS, message, cure, value)


CACHE_SETTINGS = Rule(__name__, ERROR, check)
