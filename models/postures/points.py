"""Vectors between joints, as tuples, which cost a kernel nothing to make."""

import math

import numpy as np

from ..compiling import F32, F64, inlined
from .bones import BONES, FROM, LEFT_HIP, LEFT_SHOULDER, LENGTH, RIGHT_HIP, RIGHT_SHOULDER, TO

Vector = tuple[float, float, float]


@inlined
def at(joints: F32 | F64, joint: int) -> Vector:
    return float(joints[joint, 0]), float(joints[joint, 1]), float(joints[joint, 2])


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def between(joints: F32 | F64, start: int, end: int) -> Vector:
    return minus(at(joints, end), at(joints, start))


@inlined
def middle(joints: F32, one: int, other: int) -> Vector:
    a, b = at(joints, one), at(joints, other)
    return (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inlined
def unit(a: Vector) -> Vector:
    scale = 1 / norm(a)
    return a[0] * scale, a[1] * scale, a[2] * scale


@inlined
def trunk_of(joints: F32) -> Vector:
    """From the hips to the shoulders."""
    return minus(middle(joints, LEFT_SHOULDER, RIGHT_SHOULDER), middle(joints, LEFT_HIP, RIGHT_HIP))


@inlined
def proportion(joints: F32 | F64, bone: int) -> float:
    """A bone's length over the standard."""
    return norm(between(joints, FROM[bone], TO[bone])) / LENGTH[bone]


@inlined
def is_possible(length: float, bone: int) -> bool:
    return 1e-3 < length < 6 * LENGTH[bone]


@inlined
def size_of(joints: F32 | F64, first: int) -> tuple[float, float]:
    """A body's size over the standard, by its bones from the `first` on, and how uneven that is. NaN if it has none."""
    total = squares = standard = np.float64(0)
    for bone in range(first, BONES):
        length = norm(between(joints, FROM[bone], TO[bone]))
        if is_possible(length, bone):
            total, squares, standard = total + length, squares + length * length / LENGTH[bone], standard + LENGTH[bone]
    return total / standard, math.sqrt(max(squares * standard / (total * total) - 1, 0.0))
