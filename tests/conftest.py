"""Fixtures for the real exams, which belong to other people and so live outside the repository."""

import os
from functools import cache
from pathlib import Path

import pytest

import nedelsky as nd

# The codes that each data set's source documents. The others use only empty cells.
READING_OPTIONS = {
    "sat12": {"omitted": ("8",)},
    "swesat13_quant": {"omitted": ("8",), "multiple": ("9",)},
    "pisa09": {"omitted": ("9",), "not_reached": ("r",), "multiple": ("8",), "blank": "not-administered"},
}


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference values: `$NEDELSKY_SHARED`, or `shared` beside the checkout."""
    folder = Path(os.environ.get("NEDELSKY_SHARED") or Path(__file__).resolve().parents[2] / "shared")
    if not (folder / "data").is_dir():
        # A skip in CI would hide that the checks against real data have stopped running.
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"No real data in {folder}. Set NEDELSKY_SHARED to the folder that has them.")
    return folder


@pytest.fixture(scope="session")
def real(shared):
    """`real(name, **options)` reads a real exam, once. The options go to `nd.read` and must be hashable."""

    @cache
    def read(name, **options):
        folder = shared / "data" / name
        options = READING_OPTIONS.get(name, {}) | options
        return nd.read(folder / "responses.csv", folder / "key.csv", **options)

    return read
