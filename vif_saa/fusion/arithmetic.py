"""Limits and sums of vectors, which all the kernels use."""

from vif_saa.fusion.simd import Vector, maximum, minimum, split
from vif_saa.jit import vector_helper


@vector_helper
def clip(value: Vector, low: Vector, high: Vector) -> Vector:
    """Limit `value` to low..high."""
    return minimum(maximum(value, low), high)


@vector_helper
def ramp(value: Vector) -> Vector:
    """Limit `value` to 0..1: a switch with a linear edge."""
    return clip(value, 0, 1)


@vector_helper
def summed(vector: Vector) -> Vector:
    """Add up the four quarters of a vector."""
    a, b, c, d = split(vector)
    return (a + b) + (c + d)


@vector_helper
def largest(vector: Vector) -> Vector:
    """Take the largest of the four quarters of a vector, lane by lane."""
    a, b, c, d = split(vector)
    return maximum(maximum(a, b), maximum(c, d))


@vector_helper
def least(vector: Vector) -> Vector:
    """Take the least of the four quarters of a vector, lane by lane."""
    a, b, c, d = split(vector)
    return minimum(minimum(a, b), minimum(c, d))
