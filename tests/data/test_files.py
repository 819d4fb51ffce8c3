"""The real exams, read from their files."""

import csv

import pytest

from nedelsky.errors import InputError


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("credential_form1", (1636, 170)),
        ("czmatura19", (15702, 8)),
        ("irtoys_unscored", (472, 18)),
        ("pisa09", (44878, 16)),
        ("psych101", (379, 100)),
        ("sat12", (600, 32)),
        ("spm_ls", (499, 12)),
        ("swesat13_quant", (5000, 80)),
    ],
)
def test_real_exams_are_read_whole(shared, real, name, shape):
    data = real(name)
    with (shared / "data" / name / "responses.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert data.cells.shape == shape
    for item, cells in zip(data.items, data.cells.T, strict=True):
        chosen = [
            item.options.index(row[item.name]) if row[item.name] in item.options else -1 for row in rows
        ]
        assert cells.clip(-1).tolist() == chosen


def test_real_booklets_need_the_blank_option(real):
    with pytest.raises(InputError, match='`blank="not-administered"`'):
        real("pisa09", blank=None)
