"""Find a calibration from pictures of any scene, or from point pairs, and say how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from vif_saa.cameras.calibration import Calibration
from vif_saa.cameras.fitting import Points, fit, similarity
from vif_saa.cameras.lens import Lens, Size, scaling, transform
from vif_saa.cameras.matching import Pair, directions, match_patches, search
from vif_saa.cameras.warp import Warp, resize
from vif_saa.colour import as_bgr
from vif_saa.errors import InputError

WORKING_SIDE = 640  # finer thermal images are matched, and judged, at this size
AGREE = 2.0  # pixels within which a match confirms the calibration
MIN_PLACES = 14  # of the 12x12 in the thermal view, that must confirm it
MIN_SHARE = 0.3  # of the matches, that must confirm it
MAX_UNCERTAINTY = 2.0
MAX_POINT_ERROR = 5.0
MIN_POINTS = 5
_PATCHES = 600  # tried in each pair
_UPRIGHT = (-12.0, -8.0, -4.0, 0.0, 4.0, 8.0, 12.0)
_MOUNTED = tuple(turn + lean for turn in (90.0, 180.0, 270.0) for lean in (-4, 0, 4))


@dataclass(frozen=True)
class Alignment:
    """A calibration with the evidence for it. Lengths are in thermal pixels."""

    calibration: Calibration
    error: float  # RMS over the matches that agree
    uncertainty: (
        float  # how far the overlap moves, on average, when part of the evidence is left out
    )
    agreeing: int
    matches: int
    confirming: int = 0  # pairs of pictures in which enough of the matches agree
    clearest: int = 0  # the pair in which most do


def _scaled(size: Size, factor: float) -> Size:
    return max(8, round(size[0] * factor)), max(8, round(size[1] * factor))


def _match(
    pairs: Sequence[Pair], calibration: Calibration, factor: float, reach: int, offset: int = 0
) -> Points:
    """Match patches on the thermal grid scaled by `factor`, around what `calibration` predicts."""
    size = _scaled(calibration.infrared.size, factor)
    to_full = scaling(size, calibration.infrared.size)

    def to_visible(pixels: np.ndarray) -> np.ndarray:
        return calibration.to_visible(transform(to_full, pixels))

    warp = Warp(to_visible, calibration.visible.size, size)
    valid = cv2.erode(warp.covered.astype(np.uint8), np.ones((7, 7), np.uint8)).astype(bool)
    stride = max(6, round(np.sqrt(valid.sum() / _PATCHES)))
    found = [
        match_patches(
            directions(resize(thermal, size)),
            directions(warp.apply(visible)),
            valid,
            reach,
            stride,
            offset,
        )
        for visible, thermal in pairs
    ]
    here, there, weights = map(np.concatenate, zip(*found, strict=True))
    frames = np.repeat(range(len(pairs)), [len(centres) for centres, _, _ in found])
    there = to_visible(there) if len(there) else there
    return Points(there, transform(to_full, here), weights, frames)


def _noise(errors: np.ndarray, pixel: float) -> float:
    """Return a match's error as the fit should take it: inflated, because patches overlap."""
    return float(np.clip(3 * np.percentile(errors, 30), 0.2 * pixel, 2 * pixel))


def _refine(
    pairs: Sequence[Pair], calibration: Calibration, factor: float, reach: int
) -> Calibration | None:
    points = _match(pairs, calibration, factor, reach)
    if len(points) < MIN_POINTS:
        return None
    for tolerance in (reach / 2, reach / 4, 1.0):
        noise = _noise(points.errors(calibration), 1 / factor)
        calibration = fit(points, calibration, tolerance / factor, noise)
    return calibration if np.linalg.cond(calibration.homography[:2, :2]) < 2 else None


def _cells(points: Points, size: Size, across: int) -> np.ndarray:
    return (points.infrared / size * across).astype(int) @ [1, across]


def _uncertainty(
    points: Points, calibration: Calibration, groups: np.ndarray, tolerance: float, noise: float
) -> float:
    """Return the jackknife's standard error of the warp, averaged over the overlap."""
    lattice = (np.mgrid[:16, :16].reshape(2, -1).T + 0.5) / 16 * calibration.infrared.size
    pixels = calibration.to_visible(lattice)
    pixels = pixels[np.all((pixels >= 0) & (pixels < calibration.visible.size), axis=1)]
    if len(set(groups)) < 3 or not len(pixels):
        return np.inf
    moved = [
        fit(points[groups != group], calibration, tolerance, noise).to_infrared(pixels)
        for group in set(groups)
    ]
    return float(np.mean(np.sqrt((len(moved) - 1) * np.var(moved, axis=0).sum(axis=1))))


def _judge(pairs: Sequence[Pair], calibration: Calibration, factor: float) -> Alignment | str:
    """Check a calibration on fresh patches, each free to land far off; return it, or the doubt."""
    size, pixel = calibration.infrared.size, 1 / factor
    points = _match(pairs, calibration, factor, 12, offset=5)
    errors = points.errors(calibration) if len(points) else np.empty(0)
    agree = errors < AGREE * pixel
    # The fewer the patches, the larger the share that a search can make agree by chance.
    needed = max(MIN_SHARE, 0.1 + 3 / np.sqrt(max(1, len(points) / len(pairs))))
    if len(set(_cells(points[agree], size, 12))) < MIN_PLACES or agree.mean() < needed:
        return f"only {agree.sum()} of {len(points)} patches agree on an alignment"
    noise = _noise(errors, pixel)
    uncertainty = _uncertainty(points, calibration, _cells(points, size, 4), pixel, noise)
    if uncertainty > MAX_UNCERTAINTY * pixel:
        return (
            f"the shared detail leaves the alignment uncertain by {uncertainty:.1f} thermal pixels"
        )
    error = float(np.sqrt(np.mean(errors[agree] ** 2)))
    votes = np.bincount(points.frames, agree)
    confirming = int(np.sum(votes > MIN_SHARE * np.bincount(points.frames)))
    return Alignment(
        calibration,
        error,
        uncertainty,
        int(agree.sum()),
        len(points),
        confirming,
        int(votes.argmax()),
    )


def _finish(
    pairs: Sequence[Pair], guess: Calibration, coarse: float, factor: float
) -> Alignment | str:
    """Refine a rough calibration on the pairs that bear it out best, and judge it.

    That leaves out pairs taken in the dark, of empty sky, or in a quick turn.
    """
    points = _match(pairs, guess, coarse, 6)
    if not len(points):
        return ""
    votes = np.bincount(points.frames, points.errors(guess) < 1 / coarse, len(pairs))
    kept = np.flatnonzero(votes >= votes.max() / 2)
    pairs = [pairs[int(index)] for index in kept]
    for scale, reach in ((coarse, 6), (factor, 8), (factor, 5), (factor, 5)):
        if not (refined := _refine(pairs, guess, scale, reach)):
            return ""
        guess = refined
    verdict = _judge(pairs, guess, factor)
    return (
        verdict
        if isinstance(verdict, str)
        else replace(verdict, clearest=int(kept[verdict.clearest]))
    )


def align_pictures(pairs: Sequence[Pair], visible: Lens, infrared: Lens) -> Alignment:
    """Calibrate from grey 8-bit pairs taken by one rig. Raises InputError when unsure."""
    factor = min(1.0, WORKING_SIDE / max(infrared.size))
    coarse = min(1.0, WORKING_SIDE / 2.5 / max(infrared.size))
    few = pairs[:: -(-len(pairs) // 3)]
    doubts = []
    for angles in (_UPRIGHT, _MOUNTED):
        ranked = []
        for matrix in search(few, angles, 4):
            guess = _refine(few, Calibration(visible, infrared, matrix), coarse, 8)
            if guess and len(points := _match(few, guess, coarse, 8)):
                ranked.append((int(np.sum(points.errors(guess) < 1 / coarse)), guess))
        for _, guess in sorted(ranked, key=lambda entry: -entry[0])[:2]:
            verdict = _finish(pairs, guess, coarse, factor)
            if isinstance(verdict, Alignment):
                return verdict
            doubts += [verdict] if verdict else []
    raise InputError(
        f"{(doubts or ['the pictures share too little detail'])[0]}; record distant buildings or "
        "trees that fill both views by day, give more pairs, or use --points"
    )


def align_points(
    pairs: np.ndarray, names: Sequence[str], visible: Lens, infrared: Lens
) -> Alignment:
    """Calibrate from rows of (visible x, y, thermal x, y); `names` say where each came from."""
    if len(np.unique(pairs, axis=0)) < MIN_POINTS:
        raise InputError(f"there are too few point pairs to check; give {MIN_POINTS} or more")
    points = Points(
        pairs[:, :2],
        pairs[:, 2:],
        np.tile(np.eye(2), (len(pairs), 1, 1)),
        np.zeros(len(pairs), int),
    )
    for pixels in (points.visible, points.infrared):
        if np.linalg.eigvalsh(np.cov(pixels.T))[0] < (0.03 * np.ptp(pixels, axis=0).max() + 1) ** 2:
            raise InputError("the points lie on one line; spread them over the picture")
    pixel = max(1.0, max(infrared.size) / WORKING_SIDE)
    start = similarity(visible.undistort(points.visible), infrared.undistort(points.infrared))
    calibration, noise = Calibration(visible, infrared, start), pixel
    for tolerance in (100, 30, 10, 5, 3, 3, 3):
        calibration = fit(points, calibration, tolerance * pixel, noise)
        errors = points.errors(calibration)
        noise = float(np.clip(np.median(errors) * 1.5, 0.01, pixel))
    if errors.max() > MAX_POINT_ERROR * pixel:
        raise InputError(
            f"{names[int(errors.argmax())]}: this pair is {errors.max():.1f} thermal pixels from "
            "where the others put it; correct or remove it"
        )
    groups = np.arange(len(points)) % 16
    uncertainty = _uncertainty(points, calibration, groups, 3 * pixel, noise)
    if uncertainty > MAX_POINT_ERROR * pixel:
        raise InputError(
            f"the points leave the alignment uncertain by {uncertainty:.1f} thermal pixels; "
            "add pairs near the corners"
        )
    error = float(np.sqrt(np.mean(errors**2)))
    return Alignment(calibration, error, uncertainty, len(points), len(points))


def overlay(visible: np.ndarray, infrared: np.ndarray, calibration: Calibration) -> np.ndarray:
    """Return the visible picture with the thermal one's edges in orange and its outline in blue."""
    size = _scaled(calibration.visible.size, min(1.0, 1600 / max(calibration.visible.size)))
    to_full = scaling(size, calibration.visible.size)
    warp = Warp(
        lambda pixels: calibration.to_infrared(transform(to_full, pixels)),
        calibration.infrared.size,
        size,
    )
    thermal = cv2.GaussianBlur(warp.apply(infrared), (0, 0), 1.5)
    strength = np.hypot(*cv2.spatialGradient(thermal))[warp.covered]
    strong = max(8.0, float(np.percentile(strength, 90)))
    edges = (cv2.Canny(thermal, 0.6 * strong, strong, L2gradient=True) > 0) & warp.covered
    picture = as_bgr(resize(visible, size))
    picture[edges] = 0, 110, 255
    outline = cv2.findContours(
        warp.covered.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    return cv2.drawContours(picture, outline[0], -1, (255, 160, 0), 2)
