"""Patterned sheets."""

from dataclasses import replace

import numpy as np
import pytest

import nedelsky as nd
from nedelsky.analysis.blanks.patterns import FALSE_ALARMS, patterned_sheets


def rekeyed(data, cycle):
    """The same exam, with each item's options rotated so that the key follows the cycle."""
    keys, n_options = np.resize(cycle, data.n_items), len(data.items[0].options)
    moved = (data.cells + keys - [item.keys[0] for item in data.items]) % n_options
    return nd.Responses.from_array(np.where(data.cells < 0, -1, moved), keys, n_options)


def test_planted_patterns_are_found_and_named():
    data = nd.simulate(300, 40, seed=1).responses
    data.cells[0] = 2
    data.cells[0, [5, 39]] = nd.Cell.OMITTED, nd.Cell.NOT_REACHED
    data.cells[1] = np.resize([0, 1, 2, 3], 40)
    data.cells[2, 21:] = [0] + [1] * 18
    data.cells[3] = np.resize([0, 1, 2, 3, 2, 1], 40)
    assert patterned_sheets(data).select("id", "pattern", "cycle", "first_item", "length").rows() == [
        ("1", "one letter", "C", "q01", 38),
        ("2", "cycle", "A B C D", "q01", 40),
        ("3", "run to the end", "B", "q23", 18),
        ("4", "cycle", "A B C D C B", "q01", 40),
    ]


def test_one_letter_is_found_on_a_true_or_false_test():
    data = nd.simulate(300, 40, seed=1, n_options=2).responses
    data.cells[7] = 0
    assert patterned_sheets(data)["row"].to_list() == [8]


@pytest.mark.parametrize(("size", "given_up", "block"), [(20, 20, "0"), (4, 40, None)])
def test_blocks_are_searched_apart_and_together(size, given_up, block):
    data = nd.simulate(300, 40, seed=1).responses
    data.cells[7, :given_up] = 0
    items = tuple(replace(item, block=str(number // size)) for number, item in enumerate(data.items))
    assert patterned_sheets(replace(data, items=items)).select("row", "block").rows() == [(8, block)]


@pytest.mark.parametrize("cycle", [None, [0], [0, 1], [0, 1, 2, 3]])
@pytest.mark.parametrize(("n_items", "n_options"), [(1, 4), (8, 4), (20, 4), (20, 2)])
def test_honest_sheets_are_seldom_flagged_whatever_the_key(cycle, n_items, n_options):
    data = nd.simulate(10000, n_items, seed=2, n_options=n_options, blanks="time").responses
    data = data if cycle is None else rekeyed(data, np.mod(cycle, n_options))
    assert len(patterned_sheets(data)) < FALSE_ALARMS * data.n_persons
