"""The constants of the default rule. Contrasts are in grey levels and energies in their squares."""

from typing import Any

import numpy as np

Tuning = Any  # a NumPy record: kernels read its fields by name, and take it at no cost

CONSTANTS = {
    # Thermal objects, from the structure layer
    "heat_floor": 4.2,  # contrast below this is not added
    "heat_gain": 1.39,
    "heat_knee": 0.005,  # the gain falls as 1 / (1 + heat_knee * contrast)
    "room_use": 0.7,  # and as the result nears black or white
    "cold_floor": 6.0,
    "cold_gain": 1.0,
    "day_lift": 0.15,  # share of the thermal background that fills visible shadows
    "night_lift": 0.45,
    # Their polarity
    "coarse_weight": 0.27,  # of the gradients 16 pixels apart, beside those 8 apart
    "energy_floor": 1.6,
    "chance": 0.31,  # a squared correlation up to this is put down to chance
    "trust": 1.23,  # and the trust in one above it rises this steeply
    "peak_gain": 1.53,  # from an object's mean contrast to its peak
    "peak_limit": 77.0,  # a contrast that is plain in either polarity
    "trial_gain": 1.28,
    "backdrop": 1.3,  # takes the object out of the visible brightness, to leave its backdrop
    "dusk": 100.0,  # objects tend to dark on a brighter backdrop, and to bright on a darker
    "dusk_vote": 0.45,
    "lamp_vote": 0.4,  # of a wide pattern that both cameras show
    "object_slope": 0.34,  # of visible against thermal, from which an object follows the visible
    "object_vote": 2.15,
    "cohesion": 0.016,  # conductance within an object, per squared contrast
    "refill": 0.35,  # the most of an opposing visible contrast that is made up for
    # Detail, from the sparse codes
    "detail_floor": 10.3,  # thermal energy that counts as nothing
    "rival": 1.38,  # thermal detail enters if it has this multiple of the visible energy,
    "clutter": 5.1,  # or this multiple of the thermal energy around it
    "standout": 10.3,  # plus this
    "steepness": 0.94,
    "detail_gain": 1.68,
    "detail_refill": 0.96,
    "takeover": 2.7,  # energy ratio from which thermal detail replaces visible detail
    "patch_chance": 0.11,
    "patch_trust": 7.1,
    "patch_slope": 0.6,
    "patch_vote": 1.5,
    "room_vote": 0.28,
    "large": 0.032,  # one over the object contrast from which patches and points follow the object
    # Points
    "point_floor": 3.0,  # above the warmest pixel around
    "point_steepness": 0.25,
    "point_gain": 1.3,
    "point_slope": 0.3,
    "point_room": 0.8,
}


def tuning(**changes: float) -> Tuning:
    """Return the constants as a record, with `changes` for fitting and ablation."""
    values = CONSTANTS | changes
    return np.array([tuple(values.values())], [(name, np.float32) for name in CONSTANTS])[0]
