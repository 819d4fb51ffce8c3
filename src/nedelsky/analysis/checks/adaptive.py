"""Whether the choice of items followed the answers, which every test of fit assumes that it did not."""

import numpy as np

from nedelsky import progress
from nedelsky.analysis.checks.answers import sheets_of, without_blanks
from nedelsky.analysis.sampling import counted_sheets
from nedelsky.arrays import chosen
from nedelsky.data import Cell, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.fitting.fit import fit as fit_model
from nedelsky.fitting.groups import group_numbers
from nedelsky.fitting.result import Fit

# This many people settle the question.
SAMPLE = 5000
# Within groups, ability and the difficulty of a person's items correlate this much, and this many SEs from 0.
CORRELATION, ERRORS = 0.4, 5.0
# Sheets are equally hard if a typical person's share right would vary between them by less than this SD.
EVEN = 0.02


def is_adaptive(source: Responses | Fit) -> bool:
    """Whether the abler people of a group were given harder items."""
    data = counted_sheets(sheets_of(source))
    given = data.answers != Cell.NOT_ADMINISTERED.value
    if data.shown is None and (given == given[0]).all():
        return False
    if not data.counts()[:, :MAX_OPTIONS].any():
        return False
    with progress.listening(lambda _stage, _share: None):
        fit = (
            without_blanks(source)
            if isinstance(source, Fit)
            else fit_model(data, "rasch", "ignore", se=False)
        )
    kept = chosen(SAMPLE / data.n_persons, data.n_persons) & given.any(1)
    data, given = data.take(kept), given[kept]
    structure, groups = fit.structure(data), group_numbers(data, fit.group_names)
    chunks = structure.sheets(groups).each_chunk(
        structure.table(fit.grid).prob, lambda _, __, posteriors: posteriors @ fit.grid.theta.nodes
    )
    ability = np.concatenate(list(chunks))
    wrong = 1 - fit.bank.chances(fit.parameters, ability.mean(keepdims=True))[:, 0, 0]
    difficulty = (wrong[data.slots.items] * given).sum(1) / given.sum(1)
    for values in (ability, difficulty):
        values -= (np.bincount(groups, values) / np.bincount(groups).clip(1))[groups]
    if difficulty.std() < EVEN or ability.std() == 0:
        return False
    least = max(CORRELATION, np.tanh(ERRORS / np.sqrt(len(ability))))
    return bool(np.corrcoef(ability, difficulty)[0, 1] > least)
