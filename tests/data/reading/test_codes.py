"""The codes of large surveys."""

import pytest

import nedelsky as nd

OMIT, STOP, MULTI, ABSENT = nd.Cell


@pytest.mark.parametrize(
    ("codes", "row"), [("naep", "8,9,0"), ("timss", "9,6,7"), ("TIMSS", "99,96,90"), ("pisa-2009", "9,r,8")]
)
def test_a_preset_has_its_surveys_codes(read_lines, codes, row):
    data = read_lines("a,b,c", "1,2,", row, key="111", codes=codes)
    assert data.cells.tolist() == [[0, 1, ABSENT], [OMIT, STOP, MULTI]]


def test_six_is_an_option_where_timss_has_six(read_lines):
    lines = "a,b", *(f"{n},{n}" for n in range(1, 7))
    sized = ["item,key,n_options", "a,1,5", "b,1,6"]
    assert read_lines(*lines, key=sized, codes="timss").cells[-1].tolist() == [STOP, 5]
    with pytest.raises(nd.InputError, match="6 could be an option or the code"):
        read_lines(*lines, key="11", codes="timss")
