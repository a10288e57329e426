"""Explains unexpected outputs, by undoing common slips until the outputs agree.

A slip is a small mistake round a model or in one of its nodes, such as BGR for RGB or a missing
softmax.
"""
