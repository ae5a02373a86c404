"""What the numerics referee measured."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measurements:
    # Why no float64 reference could be computed; empty if one was.
    failure: str = ""
