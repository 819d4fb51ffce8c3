"""Read an SPSS file, with what it says its values mean."""

import pickle
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from nedelsky.errors import InputError
from nedelsky.readers.frames import read_frame
from nedelsky.readers.table import Table


class Variable(NamedTuple):
    """The label of each value that has one, the ranges that are declared missing, and its own label."""

    labels: Mapping[Any, str]
    missing: Sequence[Any]
    description: str = ""

    def label(self, text: str) -> str:
        return next((label for value, label in self.labels.items() if _compare(text, value) == 0), "")

    def unless_missing(self, text: str) -> str:
        return "" if self.is_missing(text) else text

    def is_missing(self, text: str) -> bool:
        return any(_compare(text, span["lo"]) >= 0 >= _compare(text, span["hi"]) for span in self.missing)


def _compare(text: str, value: float | str) -> float:
    """Negative, 0 or positive; or NaN if the two have no order."""
    if isinstance(value, str):
        return 0.0 if text.strip() == value.strip() else float("nan")
    return float(text or "nan") - value


@dataclass(frozen=True, eq=False)
class LabelledTable(Table):
    variables: Sequence[Variable] = ()


def read_spss(path: Path) -> LabelledTable:
    script = Path(__file__).with_name("spss_process.py")
    # -P keeps this package's modules from hiding others of the same name.
    run = subprocess.run([sys.executable, "-P", script, path], capture_output=True, check=False)
    parsed = "it is damaged, or too large for memory" if run.returncode else pickle.loads(run.stdout)
    if isinstance(parsed, str):
        raise InputError(f"{path.name} cannot be read as an SPSS file: {parsed}. Save or download it again.")
    frame, labels, missing, descriptions = parsed
    table = read_frame(frame, path.name)
    variables = [
        Variable(labels.get(name, {}), missing.get(name, ()), descriptions.get(name) or "")
        for name in frame.columns
    ]
    return LabelledTable(table.source, table.header, table.columns, table.lines, variables=variables)
