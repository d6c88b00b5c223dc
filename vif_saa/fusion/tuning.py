"""The constants of the default rule. Contrasts are in grey levels and energies in their squares."""

from typing import Any

import numpy as np

Tuning = Any  # a NumPy record: kernels read its fields by name, and take it at no cost

# Most come from training/fit_rule.py. A steepness is the slope of a switch from 0 to 1.
CONSTANTS = {
    # Thermal objects
    "heat_floor": 7.0,  # contrast below this is not added
    "heat_gain": 1.65,
    "refill": 0.61,  # the most of an opposing visible contrast that is made up for
    "room_share": 0.75,  # the most of the way to black or white that an object may go
    "softness": 0.17,  # edge strength per contrast, below which an object is left out
    "solidity": 21.2,  # the steepness of that
    "cold_floor": 6.0,
    "cold_gain": 1.0,
    # The night
    "lift": 0.35,  # the share of the thermal structure that is added to a dark frame
    "lift_reach": 1.5,  # from this many deviations under the mean thermal level upwards
    "night": 25.0,  # mean visible brightness up to which all of the lift is added
    "day": 55.0,  # and from which none is
    "alike": 8.0,  # less is added if the cameras' pictures differ by less than this
    # What the cameras share
    "coarse_weight": 0.116,  # of the gradients 16 pixels apart, beside those 8 apart
    "energy_floor": 1.37,
    "chance": 0.243,  # a squared correlation up to this is put down to chance
    "trust": 2.68,  # the steepness of that
    # An object's polarity
    "peak_gain": 0.871,  # from its mean contrast to the one that is tried in either polarity
    "peak_limit": 68.8,  # a contrast that is plain in either
    "trial_gain": 1.85,
    "backdrop": 0.392,  # takes the object out of the visible brightness, to leave its backdrop
    "dusk": 90.0,  # objects tend to dark on a brighter backdrop, and to bright on a darker
    "dusk_vote": 0.141,
    "night_vote": 1.5,  # for white-hot, which is how the lift shows things
    "lamp_vote": 0.338,  # of a wide pattern that both cameras show
    "object_slope": 0.55,  # of visible against thermal, from which an object follows the visible
    "object_vote": 5.07,
    "cohesion": 0.0257,  # conductance within an object, per squared contrast
    "cohesion_floor": 10.4,  # above this one
    "least_cohesion": 0.228,
    "blending": 0.374,  # share of the conductance, when an object's polarities are blended
    "majority": 8.0,  # the steepness with which the gain falls where they disagree
    # Detail, from the sparse codes
    "detail_floor": 6.0,  # thermal energy that counts as nothing
    "onset": 0.12,  # the steepness of that
    "rival": 1.14,  # thermal detail enters if it has this multiple of the visible energy,
    "clutter": 13.3,  # or this multiple of the thermal energy around it
    "standout": 35.0,  # plus this
    "steepness": 1.41,
    "takeover": 1.27,  # energy ratio from which thermal detail replaces visible detail
    "detail_gain": 1.7,
    "detail_refill": 1.46,
    "patch_chance": 0.206,
    "patch_trust": 8.05,
    "patch_slope": 0.5,
    "patch_vote": 0.739,
    "room_vote": 0.416,  # away from black and white
    "large": 0.022,  # one over the object contrast from which patches and points follow the object
    # Points
    "point_floor": 3.0,  # above the warmest pixel of the ring
    "point_steepness": 0.323,
    "point_gain": 1.43,
    "point_slope": 0.638,  # of visible against thermal, from which a point follows the visible
    "point_room": 0.716,  # the share of its contrast that must fit before black or white
}


def tuning(**changes: float) -> Tuning:
    """Return the constants as a record, with `changes` for fitting and ablation."""
    values = CONSTANTS | changes
    return np.array([tuple(values.values())], [(name, np.float32) for name in CONSTANTS])[0]
