"""FMI, the feature mutual information of 3x3 windows (Haghighat and Razian 2014).

Each window is read as a distribution over its nine pixels. The joint distribution of two windows
mixes independence with a Frechet bound, in the proportion that gives it their correlation. The
lower bound is the upper bound with one window read backwards, so only the upper is written out.
Arrays hold a row of windows, one a column, so that every inner loop vectorises.
"""

import numpy as np

from vif_saa.jit import helper, kernel
from vif_saa.quality.metrics.arithmetic import ONE, TINY, TWO, ZERO, f32, log
from vif_saa.quality.metrics.triple import Triple, at_least, planes

N = 9
ENTROPY, SPREAD, VARIANCE = range(3)  # of the distribution, of its nine values, of its index


@helper
def _entropy_term(p: f32) -> f32:
    return -p * log(abs(p) + TINY)  # a mixture can be negative; the toolkit keeps the real part


@kernel
def _distributions(image: np.ndarray, y: int, pdf: np.ndarray, facts: np.ndarray) -> None:
    """Write the distribution of each window whose top row is `y`, and the facts about it."""
    columns = pdf.shape[1]
    low, total = np.full(columns, np.inf, f32), np.zeros(columns, f32)
    for i in range(N):
        p, row = pdf[i], image[y + i % 3][i // 3 :]
        for x in range(columns):
            p[x] = row[x]
            low[x] = min(low[x], row[x])
    for p in pdf:
        for x in range(columns):
            p[x] -= low[x]
            total[x] += p[x]
    mean = np.zeros(columns, f32)
    for i in range(N):
        p = pdf[i]
        for x in range(columns):
            p[x] = p[x] / total[x] if total[x] > ZERO else f32(1 / N)
            mean[x] += f32(i) * p[x]
    facts.fill(0)
    for i in range(N):
        p = pdf[i]
        for x in range(columns):
            facts[ENTROPY, x] += _entropy_term(p[x])
            facts[SPREAD, x] += (p[x] - f32(1 / N)) * (p[x] - f32(1 / N))
            facts[VARIANCE, x] += p[x] * (f32(i) - mean[x]) * (f32(i) - mean[x])


@kernel
def _accumulate(pdf: np.ndarray, direction: np.ndarray, cdf: np.ndarray) -> None:
    """Write the running sums after `cdf[0]`, which is 0; backwards where `direction` < 0."""
    for i in range(N):
        before, after, forwards, backwards = cdf[i], cdf[i + 1], pdf[i], pdf[N - 1 - i]
        for x in range(after.size):
            ahead, behind = forwards[x], backwards[x]
            after[x] = before[x] + (behind if direction[x] < ZERO else ahead)


@kernel
def _bound_covariance(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Return the covariance under the upper Frechet bound, by Hoeffding's identity."""
    covariance = np.zeros(u.shape[1], f32)
    for i in range(1, N):
        for j in range(1, N):
            u_i, v_j = u[i], v[j]
            for x in range(covariance.size):
                covariance[x] += min(u_i[x], v_j[x]) * (ONE - max(u_i[x], v_j[x]))
    return covariance


@kernel
def _joint_entropy(u: np.ndarray, v: np.ndarray, phi: np.ndarray) -> np.ndarray:
    entropy = np.zeros(phi.size, f32)
    for i in range(N):
        for j in range(N):
            u0, u1, v0, v1 = u[i], u[i + 1], v[j], v[j + 1]
            for x in range(phi.size):
                bound = max(min(u1[x], v1[x]) - max(u0[x], v0[x]), ZERO)
                apart = (u1[x] - u0[x]) * (v1[x] - v0[x])
                entropy[x] += _entropy_term(apart + phi[x] * (bound - apart))
    return entropy


@kernel
def _differences(images: np.ndarray, y: int, fused_pdf: np.ndarray) -> np.ndarray:
    """Return for each source and window a number that is 0 where it counts as equal to F.

    Where A differs from F, the toolkit compares B with F after scaling. That matters only for a
    window with one raised pixel, whose scaled form is its distribution.
    """
    distance = np.zeros((3, fused_pdf.shape[1]), f32)
    for i in range(N):
        row, column = y + i % 3, i // 3
        a, b, f = images[0, row][column:], images[1, row][column:], images[2, row][column:]
        for k, (one, other) in enumerate(((a, f), (b, f), (b, fused_pdf[i]))):
            total = distance[k]
            for x in range(total.size):
                total[x] += abs(one[x] - other[x])
    distance[1] = np.where(distance[0] == 0, distance[1], distance[2])
    return distance


@kernel
def _mean_information(images: np.ndarray) -> float:
    rows, columns = images.shape[1] - 2, images.shape[2] - 2
    p, q = np.empty((N, columns), f32), np.empty((N, columns), f32)
    u, v = np.zeros((N + 1, columns), f32), np.zeros((N + 1, columns), f32)
    fused, source = np.empty((3, columns), f32), np.empty((3, columns), f32)
    forwards, phi, total = np.ones(columns, f32), np.empty(columns, f32), np.zeros(columns)
    for y in range(rows):
        _distributions(images[2], y, p, fused)
        _accumulate(p, forwards, u)
        unequal = _differences(images, y, p)
        for k in range(2):
            _distributions(images[k], y, q, source)
            product = np.zeros(columns, f32)
            for i in range(N):
                for x in range(columns):
                    product[x] += (p[i, x] - f32(1 / N)) * (q[i, x] - f32(1 / N))
            _accumulate(q, product, v)
            bound = _bound_covariance(u, v)
            for x in range(columns):
                correlation = abs(product[x]) / np.sqrt(fused[SPREAD, x] * source[SPREAD, x] + TINY)
                deviations = np.sqrt(fused[VARIANCE, x] * source[VARIANCE, x])
                phi[x] = correlation * deviations / max(bound[x], f32(1e-9))
            joint = _joint_entropy(u, v, phi)
            for x in range(columns):
                apart = fused[ENTROPY, x] + source[ENTROPY, x]
                information = TWO * (apart - joint[x]) / max(apart, f32(1e-6))
                both_flat = fused[SPREAD, x] + source[SPREAD, x] == ZERO
                total[x] += ONE if both_flat | (unequal[k, x] == ZERO) else information
    return total.sum() / (2 * rows * columns)


def fmi(triple: Triple) -> float:
    """Feature mutual information, with the pixels as the feature (Haghighat)."""
    return _mean_information(at_least(planes(triple), 3))


def fmi_gradient(triple: Triple) -> float:
    """Feature mutual information, with the horizontal gradient as the feature."""
    return _mean_information(np.gradient(at_least(planes(triple), 3), axis=2))
