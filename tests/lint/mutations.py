"""Single faults to plant in a working model. Each edits one node, or a constant only it reads."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

MUTATIONS = []


def mutation(function):
    MUTATIONS.append(function)
    return function


class Site:
    """One node of a model, with the arrays that it reads in a real run."""

    def __init__(self, model, index, arrays, constants, random):
        self.model, self.node, self.random = model, model.graph.node[index], random
        self._arrays, self._constants = arrays, constants

    def pick_input(self, *, constant=False, test=lambda _: True):
        fitting = [
            (position, self._arrays[name])
            for position, name in enumerate(self.node.input)
            if name in self._arrays
            and (name in self._constants or not constant)
            and test(self._arrays[name])
        ]
        return self.random.choice(fitting)

    def pick_attribute(self, *types):
        return self.random.choice([a for a in self.node.attribute if a.type in types])

    def feed(self, position, array):
        self.model.graph.initializer.append(numpy_helper.from_array(array, "planted"))
        self.node.input[position] = "planted"


@mutation
def resize_an_operand(site):
    position, array = site.pick_input(test=lambda a: a.ndim and a.size)
    axis = site.random.randrange(array.ndim)
    site.feed(position, np.concatenate([array, array.take([0, 0], axis)], axis))


@mutation
def change_a_rank(site):
    position, array = site.pick_input(constant=True)
    site.feed(position, array[None] if array.ndim < 2 else array.reshape(-1))


@mutation
def change_a_type(site):
    position, array = site.pick_input(test=lambda a: a.dtype.kind in "fiu")
    site.feed(position, np.ones_like(array, np.int32 if array.dtype.kind == "f" else np.float32))


@mutation
def change_a_constant(site):
    position, array = site.pick_input(
        constant=True, test=lambda a: a.dtype == np.int64 and 0 < a.size < 9
    )
    changed = array.copy()
    changed.flat[site.random.randrange(array.size)] = site.random.choice([-7, 0, 7, 1001])
    site.feed(position, changed)


@mutation
def change_a_number(site):
    site.pick_attribute(onnx.AttributeProto.INT).i = site.random.choice([-7, 7, 99])


@mutation
def change_a_list(site):
    values = site.pick_attribute(onnx.AttributeProto.INTS).ints
    if site.random.random() < 0.5:
        values.append(values[-1])
    else:
        values[site.random.randrange(len(values))] = site.random.choice([-7, 0, 99])


@mutation
def misspell_a_choice(site):
    site.pick_attribute(onnx.AttributeProto.STRING).s += b"x"


@mutation
def add_an_attribute(site):
    site.node.attribute.append(helper.make_attribute("axis_", 1))


@mutation
def drop_an_attribute(site):
    del site.node.attribute[site.random.randrange(len(site.node.attribute))]


@mutation
def drop_an_input(site):
    site.node.input.pop()


@mutation
def misspell_a_name(site):
    if site.random.random() < 0.5:
        site.node.op_type += "x"
    else:
        site.node.input[0] += "x"
