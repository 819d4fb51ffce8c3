"""Fits on a Dask cluster. Each worker reads its own Parquet files, and runs the same pass as a local fit."""

from nedelsky.fitting.cluster.partitions import Partitions, scan
from nedelsky.fitting.cluster.spread import Spread

__all__ = ["Partitions", "Spread", "scan"]
