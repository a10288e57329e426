"""Where the boxes, labels, arrows and frames of a drawing go."""

import re
from itertools import combinations, pairwise, product

from hypothesis import given, settings
from hypothesis import strategies as st

from onnxdoctor.report.html.layers import Connector, Shape
from onnxdoctor.report.html.layout import Area, arrange
from onnxdoctor.report.html.spacing import Gap, positions

BOX, LABEL = Shape(80, 40), Shape(90, 14)


@st.composite
def graphs(draw):
    """With cycles, parallel arrows, arrows from a box to itself, and parts that nothing joins."""
    homes = draw(st.lists(st.sampled_from([None, None, 0, 1, 2]), min_size=1, max_size=14))
    frames = sorted({*homes} - {None})
    shapes = [
        Shape(
            draw(st.integers(76, 220)),
            draw(st.integers(28, 110)),
            None if home is None else frames.index(home),
        )
        for home in homes
    ]
    end = st.integers(0, len(shapes) - 1)
    label = st.builds(Shape, st.integers(14, 200), st.integers(14, 70))
    connector = st.builds(Connector, end, end, st.none() | label, st.booleans(), st.booleans())
    captions = [Shape(draw(st.integers(40, 300)), 14) for _ in frames]
    return shapes, draw(st.lists(connector, max_size=20)), captions


def meet(a, b):
    return (
        a.x < b.x + b.width
        and b.x < a.x + a.width
        and a.y < b.y + b.height
        and b.y < a.y + a.height
    )


def within(a, b):
    return 0 <= a.x - b.x <= b.width - a.width and 0 <= a.y - b.y <= b.height - a.height


def points(path):
    found = []
    for command, text in re.findall(r"([MVC])([^MVC]*)", path):
        numbers = [*map(int, text.split())]
        found.append((found[-1][0], numbers[0]) if command == "V" else tuple(numbers[-2:]))
    return found


def pieces(path):
    """The smallest area round each piece of an arrow."""
    for (x0, y0), (x1, y1) in pairwise(points(path)):
        yield Area(min(x0, x1), min(y0, y1), abs(x1 - x0), abs(y1 - y0))


@settings(max_examples=max(200, settings().max_examples))
@given(graphs())
def test_nothing_covers_anything_else_and_each_arrow_joins_its_boxes(graph):
    shapes, connectors, _ = graph
    placed = arrange(*graph)
    labels = [route.label for route in placed.routes if route.label]
    solid = [*placed.shapes, *labels, *(frame.caption for frame in placed.frames)]
    frames = [frame.area for frame in placed.frames]
    assert [area[2:] for area in placed.shapes] == [shape[:2] for shape in shapes]
    assert all(within(a, Area(0, 0, placed.width, placed.height)) for a in (*solid, *frames))
    assert not any(meet(a, b) for a, b in (*combinations(solid, 2), *combinations(frames, 2)))
    assert all(within(frame.caption, frame.area) for frame in placed.frames)
    for (shape, area), (number, frame) in product(
        zip(shapes, placed.shapes, strict=True), enumerate(frames)
    ):
        assert within(area, frame) if shape.frame == number else not meet(area, frame)
    for connector, route in zip(connectors, placed.routes, strict=True):
        assert not any(meet(piece, area) for piece, area in product(pieces(route.path), solid))
        start, *_, end = points(route.path)
        assert within(Area(*start, 0, 0), placed.shapes[connector.source])
        assert within(Area(*end, 0, 0), placed.shapes[connector.target])


def test_a_chain_is_straight_and_a_weight_lies_just_above_its_reader():
    chain = [Connector(n, n + 1, LABEL, is_straight=True) for n in range(3)]
    placed = arrange([BOX] * 5, [*chain, Connector(4, 3, LABEL)], [])
    assert not any("C" in route.path for route in placed.routes[:3])
    assert placed.shapes[0].y < placed.shapes[1].y < placed.shapes[2].y == placed.shapes[4].y


def test_arrows_that_need_not_cross_do_not():
    ends = [(0, 3), (1, 4), (2, 5), (0, 5), (1, 3)]
    placed = arrange([BOX] * 6, [Connector(*pair) for pair in ends], [])
    lines = sorted((points(r.path)[0][0], points(r.path)[-1][0]) for r in placed.routes)
    assert [x for _, x in lines] == sorted(x for _, x in lines)


def test_the_arrow_of_a_carried_value_is_the_one_that_points_up():
    connectors = [Connector(2, 0, is_backward=True), Connector(0, 1), Connector(1, 2)]
    first, second, third = arrange([BOX] * 3, connectors, []).shapes
    assert first.y < second.y < third.y


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 2, st.integers(0, 2), st.integers(0, 5))))
def test_positions_are_as_cheap_as_the_best_that_trying_all_finds(drawn):
    gaps = [Gap(min(a, b), max(a, b), least, weight) for a, b, least, weight in drawn if a != b]

    def is_allowed(place):
        return all(place[g.after] - place[g.before] >= g.least for g in gaps)

    def cost(place):
        return sum(g.weight * (place[g.after] - place[g.before]) for g in gaps)

    found = positions(gaps)
    assert is_allowed(found)
    assert cost(found) == min(map(cost, filter(is_allowed, product(range(7), repeat=4))))
