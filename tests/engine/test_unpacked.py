import numpy as np
import pytest
from scipy.special import logsumexp

from nedelsky.engine.products import add_product, sums_by_row
from nedelsky.engine.unpacked import UnpackedSheets, listed


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(("width", "n_nodes"), [(1, 8), (30, 16), (60, 32), (2000, 56)])
def test_a_pass_over_the_cells_agrees_with_sums_of_logarithms(width, n_nodes, is_sparse):
    rng, n_items, n_persons = np.random.default_rng(0), width * (1 + 3 * is_sparse), 20
    table = np.vstack([np.ones(n_nodes), rng.uniform(0.01, 0.3, (2 + 3 * n_items, n_nodes))])
    lookup = np.pad(3 + np.arange(3 * n_items, dtype=np.uint32).reshape(-1, 3), ((0, 0), (0, 1)))
    cells, priors = rng.integers(-1, 3, (n_persons, width), np.int8), rng.integers(0, 3, n_persons)
    cells[0] = -1
    items = rng.integers(0, n_items, cells.shape) if is_sparse else np.arange(width)[None]
    rows, weights = np.column_stack([lookup[items, cells], priors]), rng.random(n_persons)
    logs = np.log(table)[rows].sum(1)

    sheets = UnpackedSheets(cells, items, lookup, priors)
    logliks, posteriors = sheets.posteriors(table, slice(None))
    assert logliks == pytest.approx(logsumexp(logs, axis=1), rel=1e-12)
    assert posteriors == pytest.approx(np.exp(logs - logliks[:, None]), abs=1e-10)

    counts, expected = np.zeros((2, *table.shape))
    sheets.add_counts(slice(None), weights, posteriors, counts)
    np.add.at(expected, rows, (weights[:, None] * posteriors)[:, None])
    assert counts[1:] == pytest.approx(expected[1:], abs=1e-8)


@pytest.mark.parametrize("cell", [4, -5])
def test_a_cell_outside_the_lookup_is_refused(cell):
    with pytest.raises(ValueError, match="neither an option"):
        listed(np.array([[cell]], np.int8), np.zeros((1, 1), int), np.ones((1, 4), np.uint32), 0)


def test_narrow_products_agree_with_numpy():
    left, right = np.random.default_rng(0).normal(size=(2, 5, 24))
    whole, upper = np.ones((2, 24, 24))
    add_product(left.T, right, whole, False)
    add_product(left.T, right, upper, True)
    assert whole == pytest.approx(1 + left.T @ right)
    assert np.triu(upper) == pytest.approx(np.triu(whole))
    assert sums_by_row(left, right) == pytest.approx(right @ left.T)
