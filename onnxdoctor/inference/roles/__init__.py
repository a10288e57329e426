"""What a model's axes and inputs are for: from the graph first, from names second.

Sizes are given by name. One role may have several, where an exporter named each axis apart.
"""

from functools import cached_property
from itertools import islice
from typing import NamedTuple

from onnxdoctor.core.settings import StatedRoles
from onnxdoctor.inference.analysis import Analysis, Visit
from onnxdoctor.inference.axes import (
    FreeAxis,
    dtype_in,
    free_axes,
    names_in,
    plain_symbol,
    shape_in,
)
from onnxdoctor.inference.masks import Masking, maskings
from onnxdoctor.inference.registry import traits_of
from onnxdoctor.inference.roles import names
from onnxdoctor.inference.roles.kinds import (
    AxisKind,
    InputKind,
    is_signal,
    kind_by_place,
    kind_of_input,
)
from onnxdoctor.inference.traits import EVERY
from onnxdoctor.inference.values import Value
from onnxdoctor.model import dtypes
from onnxdoctor.model.graph import Graph, Node
from onnxdoctor.symbolic import symbols_of

_MASK_OPERANDS = {"Attention": 3, "QAttention": 5, "MultiHeadAttention": 4}  # of com.microsoft
_RECURRENT = ("RNN", "GRU", "LSTM")


class KvCache(NamedTuple):
    past: str  # an input
    present: str  # the output that is fed back to it
    axis: int  # along which it grows
    grower: Value | None  # the result of the Concat that adds to it


class CacheSwitch(NamedTuple):
    input: str
    with_cache: bool  # its value where the cache is read
    first_step: Graph


class Roles:
    def __init__(self, analysis: Analysis, stated: StatedRoles | None = None) -> None:
        self._analysis, self._stated = analysis, stated or StatedRoles()
        main = analysis.model.main
        given = {name: analysis.value(main, name) for name in main.required_inputs}
        self.inputs = {name: value for name, value in given.items() if value}
        self.axes = list(free_axes({name: value.fact for name, value in self.inputs.items()}))

    @cached_property
    def kinds(self) -> dict[str, InputKind]:
        """What each input is."""
        main = self._analysis.model.main
        found = {
            name: kind_of_input(main, value, hides_tokens=name in self.masks)
            for name, value in self.inputs.items()
        }
        if self.positions in found and shape_in(self.inputs[self.positions]):
            found[self.positions] = InputKind.POSITIONS
        return found

    def kind_of(self, axis: FreeAxis) -> AxisKind:
        rank, label = axis.tensor.rank, axis.symbol.name
        if label in self.promised_batch or (len(label) > 3 and names.BATCH.search(label)):
            return AxisKind.BATCH
        has_rate = InputKind.SAMPLE_RATE in self.kinds.values()
        is_audio = names.AUDIO.search(f"{axis.input} {label}") or (has_rate and rank <= 2)
        if is_audio and is_signal(axis) and axis.position == rank - 1:
            return AxisKind.SAMPLES
        if label in self.batch or (axis.position == 0 and rank > 1 and not self.promised_batch):
            return AxisKind.BATCH
        if label in self.past:
            return AxisKind.PAST
        return kind_by_place(axis, self.kinds.get(axis.input, InputKind.DATA))

    @cached_property
    def takes_left_padding(self) -> bool:
        """False where a fused attention is given only each row's length, in the place of a mask."""
        for visit in self._analysis.visits("GroupQueryAttention", *_MASK_OPERANDS):
            node = visit.node
            masks = visit.operands[_MASK_OPERANDS.get(node.op_type, 0) :][:1]
            is_lengths = any(len(shape_in(mask)) == 1 for mask in masks)
            if node.domain and (is_lengths or node.op_type not in _MASK_OPERANDS):
                return False
        return True

    def is_for_decoder(self, name: str) -> bool:
        """Whether an input of an encoder-decoder belongs to the decoder's tokens."""
        return bool(names.FOR_DECODER.search(name))

    def may_be_inverted(self, mask: str) -> bool:
        """Whether its name leaves open if 1 stands for a token or for padding."""
        return not names.ATTENTION_MASK.search(mask)

    @cached_property
    def promised_batch(self) -> frozenset[str]:
        """A size along which the rows are meant to be independent."""
        if self._stated.batch is not None:
            return self._tied(self._stated.batch)
        named = (axis.symbol.name for axis in self.axes if axis.is_named)
        return self._tied(
            next(filter(names.BATCH.search, named), None) or self._batch_of_operators()
        )

    @cached_property
    def batch(self) -> frozenset[str]:
        """The promised batch, or else axis 0, which may as well be of time, nodes or boxes."""
        if self.promised_batch or self._stated.batch is not None:
            return self.promised_batch
        first = (a.symbol.name for a in self.axes if a.position == 0 and a.tensor.rank > 1)
        return self._tied(next(first, None))

    def _batch_of_operators(self) -> str | None:
        free = {axis.symbol.name for axis in self.axes}
        named = {axis.symbol.name for axis in self.axes if axis.is_named}
        for visit in self._analysis.visits(*_RECURRENT, "Conv") if free else ():
            node = visit.node
            if node.inputs:
                axis = int(node.op_type in _RECURRENT and not node.setting("layout"))
                sizes = shape_in(visit.operands[0])[axis : axis + 1]
                for symbol in filter(None, map(plain_symbol, sizes)):
                    # Frames of a video go through a Conv as a batch, and may still be mixed later.
                    is_other = (
                        symbol.name in named and len(symbol.name) > 1 and node.op_type == "Conv"
                    )
                    if symbol.name in free and not is_other:
                        return symbol.name
        return None

    @cached_property
    def caches(self) -> list[KvCache]:
        """Those that grow. A state of one size, or a cache of cross-attention, is none."""
        main, found = self._analysis.model.main, []
        stated = {present: past for past, present in self._stated.caches.items()}
        for name in main.outputs if len(self.inputs) > 1 else ():
            present = self._analysis.value(main, name)
            if present is None or len(shape_in(present)) < 3:
                continue
            past, grower = self._extended_by(present)
            spellings = names.inputs_fed_from(name)
            past = (
                stated.get(name) or past or next((n for n in spellings if n in self.inputs), None)
            )
            old, new = shape_in(self.inputs.get(past or "")), shape_in(present)
            simplify = self._analysis.knowledge.simplify
            differ = [
                at
                for at, (a, b) in enumerate(zip(old, new, strict=False))
                if at and simplify(a) != simplify(b)
            ]
            is_own = names.KEYS_OR_VALUES.search(past or "") and past not in self.cross_caches
            is_cache = name in stated or is_own
            if past and is_cache and differ and len(old) == len(new):
                axis = len(old) - 2 if len(old) - 2 in differ else differ[-1]
                found.append(KvCache(past, name, axis, grower))
        return found

    @cached_property
    def cross_caches(self) -> dict[str, str]:
        """The inputs that take an encoder's keys and values back, each with its output."""
        return {n: out for n, out in self.fed_back.items() if names.CROSS_ATTENTION.search(n)}

    @cached_property
    def fed_back(self) -> dict[str, str]:
        """The inputs that are named as taking an output back, whether or not that grows."""
        outputs = self._analysis.model.main.outputs
        pairs = ((past, name) for name in outputs for past in names.inputs_fed_from(name))
        return {past: name for past, name in pairs if past in self.inputs and past != name}

    @cached_property
    def cache_switch(self) -> CacheSwitch | None:
        """A merged decoder has one branch for the first step, which reads no cache."""
        main, cached = self._analysis.model.main, {cache.past for cache in self.caches}
        for node in (node for node in main.nodes if cached and node.op_type == "If"):
            idle = [
                role for role, body in node.subgraphs.items() if cached.isdisjoint(body.captured)
            ]
            if len(idle) == 1 and (flag := "".join(node.inputs)) in self.inputs:
                return CacheSwitch(flag, idle == ["else_branch"], node.subgraphs[idle[0]])
        return None

    @cached_property
    def takes_one_token(self) -> bool:
        """Whether an output declares 1 for the new tokens, as a decoder of later steps may."""
        return bool(self.caches) and any(
            str(label) == "1" and names_in([size]) & self.sequence
            for _, _, axes in self._analysis.output_axes()
            for label, size in axes
        )

    def is_of_features(self, size: str) -> bool:
        """Whether the weights fix it, so that no export could leave it free."""
        if size in self.batch | self.past:
            return False
        for axis in (axis for axis in self.axes if axis.symbol.name == size):
            is_cache = self.kinds.get(axis.input) is InputKind.CACHE
            readers = self._analysis.model.main.readers.get(axis.input, ())
            is_convolved = any("Conv" in node.op_type and not at for node, at in readers)
            if (is_cache and axis.position == axis.tensor.rank - 1 == 3) or (
                is_convolved and axis.position == 1
            ):
                return True
        return bool(names.FEATURE_AXIS.search(size)) and not names.LENGTH_AXIS.search(size)

    @cached_property
    def cache_outputs(self) -> set[str]:
        """Also those of a first step, which takes no cache, and those of cross-attention."""
        named = filter(names.PRESENT.search, self._analysis.model.main.outputs)
        return {*named, *(cache.present for cache in self.caches)}

    def _extended_by(self, output: Value) -> tuple[str | None, Value | None]:
        """The input whose elements an output hands on, and the Concat on the way."""
        waiting: list[tuple[Value, Value | None]] = [(output, None)]
        for value, grower in islice(waiting, 64):
            if not isinstance(maker := value.maker, Node):
                if grower and value.name in self.inputs:
                    return value.name, grower
                continue
            if maker.op_type == "If" and value.name in maker.outputs:
                at, bodies = maker.outputs.index(value.name), self._analysis.visit(maker).bodies
                waiting += ((v, grower) for body in bodies for v in body.outputs[at : at + 1] if v)
                continue
            grower = grower or (value if maker.op_type == "Concat" else None)
            moves = EVERY if maker.subgraphs or maker.callee else traits_of(maker).moves
            waiting += ((s, grower) for at, s in enumerate(value.sources) if s and at in moves)
        return None, None

    @cached_property
    def past(self) -> frozenset[str]:
        """The length of the caches."""
        return frozenset(names_in(shape_in(self.inputs[c.past])[c.axis] for c in self.caches))

    @cached_property
    def sequence(self) -> frozenset[str]:
        """The length of the tokens: for a decoder, of the new ones."""
        if self._stated.sequence is not None:
            return self._tied(self._stated.sequence)
        others = self.batch | self.past
        cached = {cache.past for cache in self.caches}
        axes = [
            a
            for a in self.axes
            if a.symbol.name not in others
            and a.input not in (*cached, *self.masks)
            and a.tensor.rank <= 3
        ]
        presents = (self._analysis.value(self._analysis.model.main, c.present) for c in self.caches)
        added = names_in(dim for present in presents for dim in shape_in(present))

        def rank(axis: FreeAxis) -> tuple[bool, ...]:
            is_decoder = self.is_for_decoder(axis.input)
            return axis.symbol.name not in added, not is_decoder, axis.tensor.dtype in dtypes.FLOATS

        first = min(axes, key=rank, default=None)
        return self._tied(first.symbol.name if first else None) - others

    @cached_property
    def softmaxes(self) -> list[tuple[Visit, frozenset[Masking]]]:
        return list(maskings(self._analysis))

    @cached_property
    def masks(self) -> list[str]:
        """The inputs, of a batch by a length, that say which positions are padding."""
        if self._stated.masks is not None:
            return [name for name in self._stated.masks if name in self.inputs]
        flat = [name for name, value in self.inputs.items() if len(shape_in(value)) == 2]
        named = [n for n in flat if names.TOKEN_MASK.search(n) and not names.GLOBAL_MASK.search(n)]
        flags = [n for n in flat if names.MASK_WORD.search(n) or dtype_in(self.inputs[n]) == "bool"]
        if named or not flags:
            return named
        causes = {label.cause for _, labels in self.softmaxes for label in labels}
        return [name for name in flags if name in causes]

    @cached_property
    def positions(self) -> str | None:
        if self._stated.positions is not None:
            return self._stated.positions or None
        whole = (n for n, value in self.inputs.items() if dtype_in(value) in dtypes.INTEGER_RANGE)
        return next(filter(names.POSITIONS.search, whole), None)

    @cached_property
    def is_decoder(self) -> bool:
        """Whether a token is meant to see only those before it."""
        if self._stated.causal is not None:
            return self._stated.causal
        tokens = [a for a in self.axes if a.symbol.name in self.sequence]
        if self.caches and any(
            a.tensor.dtype not in dtypes.FLOATS or names.EMBEDDINGS.search(a.input) for a in tokens
        ):
            return True
        attending = [
            labels
            for visit, labels in self.softmaxes
            if len(square := shape_in(visit.operands[0])[-2:]) == 2
            and all(names_in([dim]) & self.sequence for dim in square)
        ]
        # Two triangles make a band, and a second input may open a prefix.
        counts = (
            (sum(isinstance(c, Node) for c in causes), causes - {*self.masks})
            for causes in ({label.cause for label in labels} for labels in attending)
        )
        return any(triangles == 1 == len(causes) for triangles, causes in counts)

    def _tied(self, name: str | None) -> frozenset[str]:
        """With the sizes that a node needs to equal it, and the unnamed ones in its place."""
        places = {(a.position, a.tensor.rank > 1) for a in self.axes if a.symbol.name == name}
        found = {name} if name and places else set()
        for axis in self.axes:
            is_state = (
                names.STATE.search(axis.input) and axis.tensor.rank == 3 and axis.position == 1
            )
            is_first = (0, True) in places and (is_state or axis.position == 0)
            is_like = axis.tensor.rank == 2 and (axis.position, True) in places
            if not axis.is_named and (is_first or is_like):
                found.add(axis.symbol.name)
        for need in self._analysis.needs:
            for gap, exact in need.condition.options:
                pair = symbols_of([gap])
                is_tie = exact and any(gap == a.dim - b.dim for a in pair for b in pair - {a})
                if is_tie and found & (tied := names_in([gap])) and not tied & self._not_tied(name):
                    found |= tied
        return frozenset(found)

    def _not_tied(self, name: str | None) -> set[str]:
        """Two axes of one input are two things, even where a faulty node needs them equal."""
        inputs = {axis.input for axis in self.axes if axis.symbol.name == name}
        return {a.symbol.name for a in self.axes if a.input in inputs and a.symbol.name != name}
