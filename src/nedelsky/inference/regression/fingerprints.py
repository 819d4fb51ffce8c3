"""Recognising answer sheets: those to which a model was fitted, and one set among others."""

import hashlib
import json

import numpy as np
import polars as pl

from nedelsky.arrays import Ints
from nedelsky.data import Cell, Responses
from nedelsky.data.matrix import KINDS
from nedelsky.engine.unpacked import listed
from nedelsky.fitting.groups import group_labels
from nedelsky.fitting.result import Fit, internals, model_of


def fitted_sheets(fit: Fit, data: Responses) -> Responses | None:
    """All the sheets that gave the fit, if they are at hand. For a saved model, `data` may be those."""
    model, kept = model_of(fit), internals(fit).data
    if kept is not None and kept.n_persons == fit.n_persons:
        return kept
    if data.n_persons != fit.n_persons or tuple(group_labels(data)) != model.group_names:
        return None
    counts = data.counts()
    chosen = np.concatenate([row[: len(item.options)] for row, item in zip(counts, model.test, strict=True)])
    return data if np.array_equal(chosen, fit.options["count"]) else None


def places_in(data: Responses, others: Responses) -> Ints:
    """For each of the `others`, the row of `data` that has the same id and answers, or -1."""
    if others is data:
        return np.arange(data.n_persons)
    ours, theirs = (
        pl.DataFrame({"id": each.persons["id"].cast(pl.String), "sheet": _signatures(each)}).with_columns(
            repeat=pl.int_range(pl.len()).over("id", "sheet")
        )
        for each in (data, others)
    )
    joined = theirs.join(ours.with_row_index(), on=theirs.columns, how="left", maintain_order="left")
    return joined["index"].cast(pl.Int64).fill_null(-1).to_numpy()


def random_stream(fit: Fit, data: Responses, seed: int) -> np.random.Generator:
    """Random numbers that belong to this seed, this model and these sheets together.

    No estimate enters, since its last digits may differ between machines.
    """
    model, chosen = model_of(fit), internals(fit).settings
    settings = [
        fit.model,
        fit.missing,
        chosen.priors,
        chosen.after_omit,
        chosen.estimator,
        fit.anchors is None,
    ]
    items = [(item.name, list(map(int, item.keys))) for item in model.test]
    covariates = [] if data.covariates is None else data.covariates.columns
    names = [model.group_names, covariates, data.persons["id"].cast(pl.String).str.join("\n").item()]
    digest = hashlib.sha256(json.dumps([settings, items, names]).encode())
    digest.update(fit.options["count"].to_numpy().astype("<i8").tobytes())
    digest.update(_signatures(data).astype("<i8").tobytes())
    return np.random.default_rng([seed, int.from_bytes(digest.digest(), "big")])


def _signatures(data: Responses) -> Ints:
    """A number for each person that tells unequal sheets apart, however they are stored."""
    table = (
        np.random.default_rng(0).integers(2**31, size=(data.n_items, KINDS), dtype=np.int32).astype(np.uint32)
    )
    table[:, Cell.NOT_ADMINISTERED] = 0
    sums = data.matrix.each_chunk(
        lambda _, matrix: listed(matrix.answers, matrix.items, table, 0)[0].sum(1, dtype=np.int64)
    )
    return np.concatenate(list(sums))
