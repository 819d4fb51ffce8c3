"""Differential functioning: whether groups with the same score treat an item differently."""

from nedelsky.analysis.dif.odds import DELTA, mantel_haenszel
from nedelsky.analysis.dif.tables import Dif, dif

__all__ = ["DELTA", "Dif", "dif", "mantel_haenszel"]
