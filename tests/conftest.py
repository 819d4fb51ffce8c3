"""Settings for property tests, and fixtures that read files.

The real exams belong to other people and so live outside the repository. Without them, their tests skip.
"""

import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import nedelsky as nd

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "seeded",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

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
        pytest.skip(f"No real data in {folder}. Set NEDELSKY_SHARED to the folder that has them.")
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


@pytest.fixture
def read_lines(tmp_path):
    """Reads lines as a file. An option that is a list of lines becomes a file too."""

    def saved(name, lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    def read_lines(*lines, **options):
        files = {
            name: saved(f"{name}.csv", value) for name, value in options.items() if isinstance(value, list)
        }
        return nd.read(saved("sheet.csv", lines), **options | files)

    return read_lines
