"""Fits on a Dask cluster. Each worker reads its own Parquet files, and runs the same pass as a local fit."""

from nedelsky.fitting.cluster.distributed import Distributed
from nedelsky.fitting.cluster.partitions import Partitions, scan

__all__ = ["Distributed", "Partitions", "scan"]
