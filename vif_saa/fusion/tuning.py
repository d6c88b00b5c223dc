"""The constants of the default rule. Contrasts are in grey levels and energies in their squares."""

from typing import Any

import numpy as np

Tuning = Any  # a NumPy record: kernels read its fields by name, and take it at no cost

CONSTANTS = {
    # Thermal objects, from the structure layer
    "heat_floor": 6.32,  # contrast below this is not added
    "heat_gain": 1.65,
    "room_share": 0.75,  # the most of the way to black or white that an object may go
    "cold_floor": 6.0,
    "cold_gain": 1.0,
    "day_lift": 0.105,  # share of the thermal background that fills visible shadows
    "night_lift": 0.45,
    # Their polarity
    "coarse_weight": 0.116,  # of the gradients 16 pixels apart, beside those 8 apart
    "energy_floor": 1.37,
    "chance": 0.243,  # a squared correlation up to this is put down to chance
    "trust": 2.68,  # and the trust in one above it rises this steeply
    "peak_gain": 0.871,  # from an object's mean contrast to its peak
    "peak_limit": 68.8,  # a contrast that is plain in either polarity
    "trial_gain": 1.85,
    "backdrop": 0.392,  # takes the object out of the visible brightness, to leave its backdrop
    "dusk": 90.0,  # objects tend to dark on a brighter backdrop, and to bright on a darker
    "dusk_vote": 0.141,
    "lamp_vote": 0.338,  # of a wide pattern that both cameras show
    "object_slope": 0.918,  # of visible against thermal, from which an object follows the visible
    "object_vote": 5.07,
    "blending": 0.374,  # of that, when the polarities within an object are blended
    "majority": 2.66,  # the gain falls where they disagree
    "softness": 0.195,  # edge strength per contrast, below which an object is left out
    "solidity": 21.2,
    "cohesion": 0.0257,  # conductance within an object, per squared contrast
    "cohesion_floor": 10.4,
    "least_cohesion": 0.228,
    "refill": 0.61,  # the most of an opposing visible contrast that is made up for
    # Detail, from the sparse codes
    "onset": 0.12,
    "detail_floor": 6.0,  # thermal energy that counts as nothing
    "rival": 1.14,  # thermal detail enters if it has this multiple of the visible energy,
    "clutter": 13.3,  # or this multiple of the thermal energy around it
    "standout": 35.0,  # plus this
    "steepness": 1.41,
    "detail_gain": 1.7,
    "detail_refill": 1.46,
    "takeover": 1.27,  # energy ratio from which thermal detail replaces visible detail
    "patch_chance": 0.206,
    "patch_trust": 8.05,
    "patch_slope": 0.908,
    "patch_vote": 0.739,
    "room_vote": 0.416,
    "large": 0.0293,  # one over the object contrast from which patches and points follow the object
    # Points
    "point_floor": 3.0,  # above the warmest pixel around
    "point_steepness": 0.323,
    "point_gain": 1.43,
    "point_slope": 0.638,
    "point_room": 0.716,
}


def tuning(**changes: float) -> Tuning:
    """Return the constants as a record, with `changes` for fitting and ablation."""
    values = CONSTANTS | changes
    return np.array([tuple(values.values())], [(name, np.float32) for name in CONSTANTS])[0]
