"""Capacity, margins and certified radii, from the radius-margin paper."""

from .formulas import Convolution, radius_margin, resnet_radius_margin
from .margins import certified_radius, output_margins, robust_hinge
from .trained import capacity

__all__ = [
    "Convolution",
    "capacity",
    "certified_radius",
    "output_margins",
    "radius_margin",
    "resnet_radius_margin",
    "robust_hinge",
]
