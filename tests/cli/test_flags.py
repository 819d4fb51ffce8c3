import pytest

import nedelsky as nd
from nedelsky.cli.flags import as_flags, command_line


@pytest.mark.parametrize(
    ("python", "flags"),
    [
        ("`pass_mark` is -1", "--pass-mark is -1"),
        ('`blank="unanswered"` or `design`', "--blank unanswered or --design"),
        ("`priors=False`, `se=False`, `se='observed'`", "--no-priors, --se none, --se observed"),
        ("`ids`, `covariates`, `anchor_items`", "--id, --covariate, --anchor-item"),
        ("`omitted=[8, '9']`", "--omitted 8 --omitted 9"),
        ("`missing_codes={'books': [8, 9], 'age': []}`", "--missing-code books=8/9 --missing-code age=none"),
        ('`model="nedelsky", priors=False`', "--model nedelsky --no-priors"),
    ],
)
def test_arguments_become_flags(python, flags):
    assert as_flags(python) == flags


@pytest.mark.parametrize(
    "text",
    ["`theta`", "`fit.sampled()`", "`dask worker`", "`theta=1`", "`group=a b`", "` `", "`**{}`", "a ` b"],
)
def test_other_text_is_left_alone(text):
    assert as_flags(text) == text


@pytest.mark.parametrize(
    ("platform", "line"),
    [
        ("linux", r"nedelsky 'C:\my exam\a.csv' 'R&D' 'out\b' 50%"),
        ("win32", r'nedelsky "C:\my exam\a.csv" "R&D" out\b 50%'),
    ],
)
def test_a_command_is_quoted_for_the_system(monkeypatch, platform, line):
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", platform)
        found = command_line(["nedelsky", r"C:\my exam\a.csv", "R&D", r"out\b", "50%"])
    assert found == line


def test_python_callers_are_told_of_the_argument(exam):
    with pytest.raises(nd.InputError, match=r"^`pass_mark` is -1"):
        nd.fit(exam.responses, "rasch", se=False).marked(pass_mark=-1)
