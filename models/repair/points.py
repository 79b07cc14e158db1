"""Vectors between joints, as tuples, which cost a kernel nothing to make."""

import math

from ..compiling import F32, F64, inlined
from ..postures.bones import LEFT_HIP, LEFT_SHOULDER, RIGHT_HIP, RIGHT_SHOULDER

Vector = tuple[float, float, float]


@inlined
def at(joints: F32 | F64, joint: int) -> Vector:
    return float(joints[joint, 0]), float(joints[joint, 1]), float(joints[joint, 2])


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def between(joints: F32, start: int, end: int) -> Vector:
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
