"""Tiny exports, built as the real exporters lay theirs out. Their answers can be worked out."""

import json
from pathlib import Path

import numpy as np
import onnx
import soundfile
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

from tests.support import parse

WORDS = ["<pad>", "<end>", "<unk>", "<user>", *"abcdefghijklmnopqrs"]
V = len(WORDS)
COLOURS = {"0": "red", "1": "green", "2": "blue"}


def write(folder, files):
    """By its name, each file: a ModelProto, text, or what becomes JSON."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, onnx.ModelProto):
            path.write_bytes(content.SerializeToString())
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return Path(folder)


def change(path, **changes):
    path = Path(path)
    write(".", {path: (json.loads(path.read_text()) if path.exists() else {}) | changes})


def graph(text, **weights):
    model = parse(text)
    for name, array in weights.items():
        array = np.asarray(array)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def tokenizer(words=WORDS, **settings):
    made = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    made.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    made.add_special_tokens(words[:4])
    special = {"pad_token": "<pad>", "eos_token": "<end>", "unk_token": "<unk>"}
    return {"tokenizer.json": made.to_str(), "tokenizer_config.json": special | settings}


def ids_of(text):
    return [WORDS.index(word) for word in text.split()]


def table(seed=0, width=4):
    """Its first column is the token's id. The others tell one checkpoint from another."""
    return np.column_stack([np.arange(V), np.random.default_rng(seed).normal(size=(V, width - 1))])


def continuation(tokens, count, context=0):
    """What the decoders below generate: the sum of all tokens, of the position and of `context`."""
    tokens, start = [*tokens], len(tokens)
    while len(tokens) < start + count:
        if (token := (sum(tokens) + len(tokens) - 1 + context) % V) == WORDS.index("<end>"):
            break
        tokens.append(token)
    return " ".join(WORDS[token] for token in tokens[start:] if token >= 4)


_CACHE = "float[batch,1,{},4]"
_PAST, _PRESENT = '"past_key_values.0.{}key"', '"present.0.{}key"'


def _step(*, past, side="", context=None, suffix=""):
    """The nodes of one step. It reads earlier tokens only from the cache."""
    old, new, s = _PAST.format(side), _PRESENT.format(side), suffix
    new = f'{new[:-1]}{s}"'
    return f"""
    rows{s} = Gather (table, input_ids)
    keys{s} = Unsqueeze (rows{s}, one)
    {new} = Concat <axis = 2> ({f"{old}, " * past}keys{s})
    all{s} = Gather <axis = 3> ({new}, zero)
    raised{s} = Add (all{s}, unit)
    sums{s} = CumSum (raised{s}, two)
    count{s} = Shape <start = 1> (input_ids)
    back{s} = Neg (count{s})
    own{s} = Slice (sums{s}, back{s}, end, last)
    flat{s} = Squeeze (own{s}, one)
    {f"summed{s} = ReduceSum <keepdims = 0> ({context}, inner)" if context else ""}
    {f"added{s} = Gather <axis = 2> (summed{s}, zero)" if context else ""}
    total{s} = {f"Add (flat{s}, added{s})" if context else f"Identity (flat{s})"}
    lowered{s} = Sub (total{s}, unit)
    whole{s} = Cast <to = 7> (lowered{s})
    next{s} = Mod (whole{s}, size)
    logits{s} = Gather (scores, next{s})
    """


def _constants(seed):
    lists = {"one": [1], "end": [2**62], "last": [-1], "inner": [2]}
    numbers = {"zero": 0, "two": 2, "size": V, "unit": 1.0}
    # The runner-up is the next word, for when the settings rule the best one out.
    return lists | numbers | {"table": table(seed), "scores": 4 * np.eye(V) + 3 * np.eye(V, k=1)}


def decoder(*, cache=True, seed=0):
    past = f", {_CACHE.format('past')} {_PAST.format('')}" * cache
    present = f", {_CACHE.format('total')} {_PRESENT.format('')}" * cache
    ends = f"(int64[batch,seq] input_ids{past}) => (float[batch,seq,{V}] logits{present})"
    return graph(f"g {ends} {{ {_step(past=cache)} }}", **_constants(seed))


def second_half(form, seed=0):
    """A decoder behind an encoder: of the `first` step, of `later` ones, or `merged`."""
    own, cross = "decoder.", "encoder."
    hidden = ", float[batch,source,4] encoder_hidden_states"
    past = f", {_CACHE.format('past')} {_PAST.format(own)}"
    past += f", {_CACHE.format('source')} {_PAST.format(cross)}"
    takes = {"first": hidden, "later": past, "merged": f"{hidden}{past}, bool[1] use_cache_branch"}

    def gives(s=""):
        listed = f'float[batch,seq,{V}] logits{s}, {_CACHE.format("total")} "present.0.{own}key{s}"'
        return listed + f', {_CACHE.format("?")} "present.0.{cross}key{s}"' * (form != "later")

    def first(s=""):
        made = f'"present.0.{cross}key{s}"'
        step = _step(past=False, side=own, context=made, suffix=s)
        return f"{made} = Unsqueeze (encoder_hidden_states, one) {step}"

    def later(s=""):
        return _step(past=True, side=own, context=_PAST.format(cross), suffix=s)

    emptied = f'"present.0.{cross}key_a" = Slice ({_PAST.format(cross)}, one, one, inner)'
    merged = f"""logits, {_PRESENT.format(own)}, {_PRESENT.format(cross)} = If (use_cache_branch) <
        then_branch = a () => ({gives("_a")}) {{ {later("_a")} {emptied} }},
        else_branch = b () => ({gives("_b")}) {{ {first("_b")} }}>"""
    nodes = {"first": first(), "later": later(), "merged": merged}[form]
    ends = f"(int64[batch,seq] input_ids{takes[form]}) => ({gives()})"
    return graph(f"g {ends} {{ {nodes} }}", **_constants(seed))


def text_encoder(seed=0, width=4):
    ends = f"(int64[batch,seq] input_ids) => (float[batch,seq,{width}] last_hidden_state)"
    nodes = "last_hidden_state = Gather (table, input_ids)"
    return graph(f"g {ends} {{ {nodes} }}", table=table(seed, width))


def language_model(folder, *, cache=True, **tokenizing):
    config = {"architectures": ["TinyForCausalLM"], "vocab_size": V, "eos_token_id": 1}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 1, "max_position_embeddings": 32}
    files = {"model.onnx": decoder(cache=cache), "config.json": config}
    return write(folder, files | tokenizer(**tokenizing))


def translator(folder, forms=("first", "later", "merged"), under=""):
    names = {
        "first": "decoder_model",
        "later": "decoder_with_past_model",
        "merged": "decoder_model_merged",
    }
    config = {"model_type": "t5", "is_encoder_decoder": True, "num_decoder_layers": 1, "d_model": 4}
    files = {f"{under}{names[form]}.onnx": second_half(form) for form in forms}
    files |= {f"{under}encoder_model.onnx": text_encoder(), "config.json": config}
    files["generation_config.json"] = {"decoder_start_token_id": 0, "eos_token_id": 1}
    return write(folder, files | tokenizer())


def whisper(folder):
    """Its encoder gives 3 for a loud recording, and 0 for a silent one."""
    encoder = graph(
        """g (float[batch,8,100] input_features) => (float[batch,1,4] last_hidden_state) {
        top = ReduceMax (input_features, axes)
        is_loud = Greater (top, zero)
        last_hidden_state = Where (is_loud, loud, zero) }""",
        axes=[1, 2],
        zero=0.0,
        loud=[3.0] * 4,
    )
    extractor = {"feature_extractor_type": "WhisperFeatureExtractor", "feature_size": 8}
    extractor |= {"chunk_length": 1, "hop_length": 160, "sampling_rate": 16000}
    files = {"onnx/encoder_model.onnx": encoder, "preprocessor_config.json": extractor}
    return write(translator(folder, ["merged"], "onnx/"), files)


def listener(folder):
    """A CTC model: each 400 samples are the letter that their level, in twentieths, stands for."""
    model = graph(
        """g (float[batch,samples] input_values) => (float[batch,frames,8] logits) {
        wide = Unsqueeze (input_values, one)
        levels = AveragePool <kernel_shape = [400], strides = [400]> (wide)
        frames = Transpose <perm = [0, 2, 1]> (levels)
        gaps = Sub (frames, steps)
        sizes = Abs (gaps)
        logits = Neg (sizes) }""",
        one=[1],
        steps=np.arange(8) / 20,
    )
    extractor = {"feature_extractor_type": "Wav2Vec2FeatureExtractor", "do_normalize": False}
    letters = ["<pad>", "<unk>", "|", "A", "L", "O", "H", "E"]
    files = {
        "model.onnx": model,
        "config.json": {
            "model_type": "wav2vec2",
            "architectures": ["Wav2Vec2ForCTC"],
            "vocab_size": 8,
        },
        "preprocessor_config.json": extractor | {"sampling_rate": 16000},
        "vocab.json": {letter: n for n, letter in enumerate(letters)},
        "tokenizer_config.json": {"tokenizer_class": "Wav2Vec2CTCTokenizer"},
    }
    return write(folder, files)


def record(path, levels, rate=16000, seconds=0.025):
    """Each level for this long. A level may be a pair, for two channels."""
    soundfile.write(path, np.repeat(np.array(levels, float) / 20, round(rate * seconds), 0), rate)
    return Path(path)


def colour_graph(shape="batch,3,8,8", axes=(2, 3), gain=1.0):
    """Its logits are the means of the channels."""
    ends = f"(float[{shape}] pixel_values) => (float[batch,3] logits)"
    nodes = "means = ReduceMean <keepdims = 0> (pixel_values, axes) logits = Mul (means, gain)"
    return graph(f"g {ends} {{ {nodes} }}", axes=axes, gain=gain)


PROCESSOR = {
    "image_processor_type": "ViTImageProcessor",
    "size": {"height": 8, "width": 8},
    "image_mean": [0.5] * 3,
    "image_std": [0.5] * 3,
}


def classifier(folder):
    config = {"model_type": "vit", "id2label": COLOURS}
    files = {"model.onnx": colour_graph(), "config.json": config}
    return write(folder, files | {"preprocessor_config.json": PROCESSOR})


def paint(path, colour, size=(20, 10), mode="RGB"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size, colour).save(path)
    return Path(path)


def sentiment(folder, length="seq"):
    """It counts the unmasked `a` for `good`, and every other unmasked token for `bad`."""
    votes = np.tile([1.0, 0.0], (V, 1))
    votes[WORDS.index("a")] = 0, 1
    model = graph(
        f"""g (int64[batch,{length}] input_ids, int64[batch,{length}] attention_mask,
               int64[batch,{length}] token_type_ids) => (float[batch,2] logits) {{
        ids = Add (input_ids, token_type_ids)
        each = Gather (votes, ids)
        mask = Cast <to = 1> (attention_mask)
        column = Unsqueeze (mask, two)
        kept = Mul (each, column)
        logits = ReduceSum <keepdims = 0> (kept, one) }}""",
        votes=votes,
        one=[1],
        two=[2],
    )
    config = {
        "model_type": "bert",
        "id2label": {"0": "bad", "1": "good"},
        "max_position_embeddings": 6,
    }
    return write(folder, {"model.onnx": model, "config.json": config} | tokenizer())


def embedder(folder, *stages):
    listed = [("", "Transformer"), *((f"{n}_{kind}", kind) for n, kind in enumerate(stages, 1))]
    modules = [
        {"path": path, "type": f"sentence_transformers.models.{kind}"} for path, kind in listed
    ]
    files = {"onnx/model.onnx": text_encoder(), "modules.json": modules}
    return write(folder, files | tokenizer())


def constant_head(picture, **outputs):
    """A detector that finds the same in every picture."""
    listed = ", ".join(f"float[1,{a.shape[0]},{a.shape[1]}] {name}" for name, a in outputs.items())
    nodes = " ".join(f"{name} = Add ({name}_found, nothing)" for name in outputs)
    ends = f"(float[1,3,{picture},{picture}] pixel_values) => ({listed})"
    start = "top = ReduceMax <keepdims = 0> (pixel_values) nothing = Sub (top, top)"
    return graph(
        f"g {ends} {{ {start} {nodes} }}", **{f"{n}_found": a[None] for n, a in outputs.items()}
    )
