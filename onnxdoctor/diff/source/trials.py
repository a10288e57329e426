"""Generates the inputs on which a graph is compared with its checkpoint."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from onnxdoctor.core.comparison import PaddingSide
from onnxdoctor.inference.roles.kinds import AxisKind
from onnxdoctor.model.arrays import Array
from onnxdoctor.pipeline.ends import Ends
from onnxdoctor.pipeline.layout import Part
from onnxdoctor.pipeline.settings_files import CONFIG, SettingsFiles
from onnxdoctor.runtime.inputs.choose import CannotGenerateError, Chooser, Inputs
from onnxdoctor.runtime.inputs.recipes import USUAL
from onnxdoctor.runtime.options import InputSource

SHORT, LONG, PAST = 7, 37, 5  # lengths in tokens: two of the input, and one of the cache
PADDED = 3  # padded positions in the batch's last row; also the tokens fed after a cache


class Trial(NamedTuple):
    name: str  # a phrase that follows "with" in messages, such as "a batch of 2"
    feeds: dict[str, Array]
    sizes: dict[str, int]
    padding: PaddingSide | None = None  # None unless the inputs are padded
    real: Array | None = None  # for padded inputs, true at each token that is not padding
    is_optional: bool = False  # whether the checkpoint may refuse these inputs
    is_real: bool = False  # whether the inputs are the user's, and not generated


class Trials:
    def __init__(self, ends: Ends, part: Part, settings: SettingsFiles, seed: int) -> None:
        self._ends, self._roles, self._part, self._settings = (
            ends,
            ends.subject.roles,
            part,
            settings,
        )
        self._chooser = Chooser(ends.subject.analysis, InputSource(seed=seed), self._roles)

    def __iter__(self) -> Iterator[Trial]:
        """Yields a batch of 2, then other sizes, a filled cache and padding, where they apply.

        Raises CannotGenerateError if the inputs of the first trial cannot be generated.
        """
        roles, has_tokens = self._roles, bool(self._ends.tokens)
        is_later = self._part is Part.LATER_STEPS
        one_by_one = bool(roles.takes_one_token or roles.cache_switch or is_later)
        tokens, past = (1, PAST) if is_later else (SHORT, 0)
        yield (first := self._trial("a batch of 2", 2, tokens, past))
        seen = [first.sizes]
        others = [("other sizes", 1, 1 if is_later else LONG, LONG if is_later else 0)]
        if roles.past and not is_later:
            others.append(("the cache", 2, 1, PAST))
            others += [] if one_by_one else [("several tokens after the cache", 1, PADDED, LONG)]
        for name, batch, tokens, past in others:
            with suppress(CannotGenerateError):
                trial = self._trial(name, batch, tokens, past, is_larger=not has_tokens)
                if trial.sizes not in seen:
                    seen.append(trial.sizes)
                    yield trial._replace(is_optional=name == "other sizes")
        if roles.masks:
            yield self._padded(first, "right")
        if (
            roles.masks
            and roles.positions
            and roles.caches
            and roles.takes_left_padding
            and not is_later
        ):
            yield self._padded(first, "left")

    def _trial(
        self, name: str, batch: int, tokens: int, past: int, *, is_larger: bool = False
    ) -> Trial:
        roles = self._roles
        sizes = dict.fromkeys(roles.batch, batch) | dict.fromkeys(roles.past, past)
        sizes |= dict.fromkeys(roles.sequence, tokens) if self._ends.tokens else {}
        flags = {}
        if switch := roles.cache_switch:
            flags[switch.input] = np.full(
                (1,) * len(self._ends.shape(switch.input)), switch.with_cache == bool(past)
            )
        made = self._chooser.make(USUAL, sizes | self._image_sizes(), fixed=flags)
        if is_larger and (longer := self._longer(made)):
            made = self._chooser.make(USUAL, made.sizes.values | longer, fixed=flags)
        feeds = {name: np.asarray(value) for name, value in made.values.items()}
        return Trial(name, feeds, made.sizes.values)

    def _image_sizes(self) -> dict[str, int]:
        """Gives the image height and width from the checkpoint's config, by dimension name."""
        keys = ("image_size", "vision_config.image_size", "encoder.image_size")
        stated = self._settings.find(CONFIG, *keys, kind=(int, list))
        axes = [a.symbol.name for a in self._roles.axes if self._roles.kind_of(a) is AxisKind.SIDE]
        return dict(zip(axes, stated.ids * 2, strict=False)) if stated else {}

    def _longer(self, made: Inputs) -> dict[str, int]:
        """Doubles the length of audio, and the sides of an image unless the config states them."""
        kinds = (AxisKind.SAMPLES,) if self._image_sizes() else (AxisKind.SAMPLES, AxisKind.SIDE)
        axes = (a.symbol.name for a in self._roles.axes if self._roles.kind_of(a) in kinds)
        return {name: 2 * made.sizes.values[name] for name in axes}

    def _padded(self, trial: Trial, side: PaddingSide) -> Trial:
        feeds, roles, name = dict(trial.feeds), self._roles, self._roles.masks[0]
        real: Array = np.ones(feeds[name].shape, bool)
        count = min(PADDED, real.shape[1] - 1)
        real[-1, slice(count) if side == "left" else slice(real.shape[1] - count, None)] = False
        feeds[name] = np.where(real, feeds[name], roles.kinds[name].hides).astype(feeds[name].dtype)
        if side == "left" and roles.positions and feeds[roles.positions].shape == real.shape:
            feeds[roles.positions] = (
                (real.cumsum(-1) - 1).clip(0).astype(feeds[roles.positions].dtype)
            )
        return Trial(f"padding on the {side}", feeds, trial.sizes, side, real)
