"""Elementary functions in float32 arithmetic alone, so that the loops calling them vectorise."""

import numpy as np

from vif_saa.jit import helper

f32 = np.float32
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)
TINY = f32(1e-30)
HALF_PI = f32(np.pi / 2)


@helper
def exp(x: f32) -> f32:
    """Return e^x as the 32nd power of a Taylor series: within 1e-5 for |x| < 10."""
    t = x * f32(1 / 32)
    y = f32(1 / 24) + t * (f32(1 / 120) + t * f32(1 / 720))
    y = ONE + t * (ONE + t * (HALF + t * (f32(1 / 6) + t * y)))
    y *= y
    y *= y
    y *= y
    y *= y
    return y * y


@helper
def log(x: f32) -> f32:
    """Return the natural logarithm of a positive `x`, within 1e-6."""
    bits = f32(x).view(np.int32)
    exponent = np.int32(bits - 0x3F3504F3) >> 23  # leaves a mantissa from sqrt(1/2) to sqrt(2)
    mantissa = np.int32(bits - (exponent << 23)).view(f32)
    s = (mantissa - ONE) / (mantissa + ONE)
    z = s * s
    series = TWO + z * (f32(2 / 3) + z * (f32(2 / 5) + z * f32(2 / 7)))
    return f32(np.int32(exponent)) * f32(np.log(2)) + s * series


@helper
def slope_angle(y: f32, x: f32) -> f32:
    """Return atan(y / x) within 2e-5 (Abramowitz and Stegun 4.4.47), and pi/2 where x is 0."""
    t = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + TINY)
    z = t * t
    tail = f32(0.1801410) + z * (f32(-0.0851330) + z * f32(0.0208351))
    angle = t * (f32(0.9998660) + z * (f32(-0.3302995) + z * tail))
    angle = HALF_PI - angle if abs(y) >= abs(x) else angle
    return -angle if x * y < ZERO else angle
