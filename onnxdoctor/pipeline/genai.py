"""The names by which onnxruntime-genai finds a decoder's inputs and outputs."""

from onnxdoctor.pipeline.settings_files import GENAI, Setting, SettingsFiles

DEFAULT_NAMES = {
    "input_ids": "input_ids",
    "attention_mask": "attention_mask",
    "position_ids": "position_ids",
    "past_key_names": "past_key_values.%d.key",
    "past_value_names": "past_key_values.%d.value",
    "logits": "logits",
    "present_key_names": "present.%d.key",
    "present_value_names": "present.%d.value",
}


def named(settings: SettingsFiles, key: str) -> Setting:
    section = "outputs" if key.startswith(("logits", "present")) else "inputs"
    place = f"model.decoder.{section}.{key}"
    return settings.find(GENAI, place, kind=str) or Setting(GENAI, place, DEFAULT_NAMES[key])
