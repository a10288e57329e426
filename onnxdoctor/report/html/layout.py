"""Asks Graphviz where things go. It is given only sizes, and never a model's text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

Point = tuple[float, float]

POINTS_PER_INCH = 72


class Shape(NamedTuple):
    width: int
    height: int
    frame: int | None = None  # the position of the one that it lies in


class Connector(NamedTuple):
    source: int
    target: int
    label: Shape | None
    is_straight: bool  # if it can be


class Area(NamedTuple):
    x: int
    y: int
    width: int
    height: int


class Route(NamedTuple):
    path: str  # as SVG has it
    label: Area | None


class Arrangement(NamedTuple):
    """From the top left corner, in the order in which things were given."""

    width: int
    height: int
    shapes: list[Area]
    routes: list[Route]
    frames: list[Area]


@cache
def why_unavailable() -> str | None:
    """Its wheel for Linux needs a few of the system's libraries, which a slim image lacks."""
    try:
        import_module("pygraphviz")
    except ImportError as error:
        packages = "libglib2.0-0 libexpat1 libxext6 libxrender1"
        cure = f" On Debian, run `apt-get install {packages}`." * (".so" in str(error))
        return f"`pygraphviz` does not load: {error}.{cure}"
    return None


def arrange(
    shapes: Sequence[Shape], connectors: Sequence[Connector], captions: Sequence[Shape]
) -> Arrangement:
    """Each caption is that of a frame. Raises ValueError if Graphviz finds no layout."""
    import pygraphviz

    graph = pygraphviz.AGraph(strict=False, directed=True, nodesep=0.25, ranksep=0.28, newrank=True)
    graph.node_attr.update(shape="box", fixedsize=True, label="")
    graph.edge_attr.update(arrowsize=0.7)
    for index, (width, height, _) in enumerate(shapes):
        graph.add_node(index, width=width / POINTS_PER_INCH, height=height / POINTS_PER_INCH)
    frames = [
        graph.add_subgraph(
            [index for index, shape in enumerate(shapes) if shape.frame == number],
            f"cluster{number}",
            label=_blank(caption),
            labeljust="l",
            labelloc="b",
            margin=12,
        )
        for number, caption in enumerate(captions)
    ]
    for key, (source, target, label, is_straight) in enumerate(connectors):
        weight = 4 if is_straight else 1
        graph.add_edge(source, target, str(key), label=_blank(label), weight=weight)
    graph.layout("dot")

    left, bottom, right, top = _numbers(graph.graph_attr["bb"])

    def point(text: str) -> Point:
        x, y = _numbers(text)
        return x - left, top - y

    def frame(attributes: Mapping[str, str]) -> Area:
        x0, y0, x1, y1 = _numbers(attributes["bb"])
        return Area(*map(round, (x0 - left, top - y1, x1 - x0, y1 - y0)))

    def route(attributes: Any, label: Shape | None) -> Route:
        tip, start, *curve = map(point, attributes["pos"].removeprefix("e,").split())
        path = f"M{_spelled([start])}C{_spelled(curve)}L{_spelled([tip])}"
        return Route(path, label and _around(point(attributes["lp"]), label))

    return Arrangement(
        round(right - left),
        round(top - bottom),
        [_around(point(graph.get_node(i).attr["pos"]), shape) for i, shape in enumerate(shapes)],
        [
            route(graph.get_edge(c.source, c.target, str(key)).attr, c.label)
            for key, c in enumerate(connectors)
        ],
        [frame(cluster.graph_attr) for cluster in frames],
    )


def _blank(shape: Shape | None) -> str:
    """A label that takes this much room, whichever fonts are installed."""
    if shape is None:
        return ""
    size = f'FIXEDSIZE="TRUE" WIDTH="{shape.width}" HEIGHT="{shape.height}"'
    return f'<<TABLE BORDER="0" {size}><TR><TD></TD></TR></TABLE>>'


def _numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def _around(centre: Point, shape: Shape) -> Area:
    x, y = centre
    return Area(round(x - shape.width / 2), round(y - shape.height / 2), shape.width, shape.height)


def _spelled(points: Sequence[Point]) -> str:
    return " ".join(f"{x:.0f} {y:.0f}" for x, y in points)
