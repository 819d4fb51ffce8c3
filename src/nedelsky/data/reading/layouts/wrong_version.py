"""Flags people whose answers fit another version's key far better than their own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nedelsky.arrays import Floats, Ints, distinct_rows
from nedelsky.data.reading.codes import EMPTY_TEXTS, item_codes
from nedelsky.data.reading.labels import USUAL_LABELS, canonical
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.data.reading.layouts.printed_keys import PrintedKey, is_key, printed_keys
from nedelsky.data.reading.roles import FLAGS
from nedelsky.readers import ABSENT, EncodedColumn
from nedelsky.text import listed

# Another key must make the answers this many times as likely, for each other key that is tried. Were people's
# answers as the likelihood has them, at most one honest sheet in this many would be flagged.
_ODDS = 200
_ABILITIES = np.linspace(0.005, 0.995, 100)
_MOST_NAMED = 20


def with_wrong_versions_flagged(sheet: RawSheet, people: Mapping[str, Ints]) -> RawSheet:
    """The sheet, with the flag `wrong_version` and a note. `people` has the rows of each version."""
    table = sheet.table
    keys = printed_keys(sheet, sheet.key if sheet.key.given else sheet.embedded_key, sheet.free_columns)
    keys = {
        version: {at: entry for at, entry in key.items() if not (entry.scored or entry.credited)}
        for version, key in keys.items()
    }
    versions = [version for version, key in keys.items() if key]
    if len(versions) < 2:
        return sheet
    right, answered, chance = _tally(sheet, [keys[version] for version in versions])
    best = right.argmax(1)
    own = best.copy()
    for version in people.keys() & set(versions):
        own[people[version]] = versions.index(version)
    rows = np.flatnonzero(right.max(1) > right[np.arange(len(own)), own])
    if not len(rows):
        return sheet
    as_other, as_own = (
        _log_odds(right[rows, version[rows]], answered[rows], chance) for version in (best, own)
    )
    if not len(rows := rows[as_other - as_own > np.log(_ODDS * (len(versions) - 1))]):
        return sheet

    column = table.find(sheet.options.get("id") or "id")
    ids = table.text(column)
    described = [
        f"{ids[row] or 'the sheet'} (row {table.lines[row]}) has {right[row, own[row]]} of "
        f"{len(keys[versions[own[row]]])} right as version {versions[own[row]]}, and would have "
        f"{right[row, best[row]]} as version {versions[best[row]]}"
        for row in rows.tolist()
    ]
    flags = np.zeros(len(table), np.uint8)
    flags[rows] = 1
    flagged = table.swapping([], {FLAGS: EncodedColumn(["", "wrong_version"], flags)})
    return replace(sheet, table=flagged).noting(
        f"{table.source}: probably the wrong version: {listed(described, _MOST_NAMED)}. The marks follow the "
        "version in the file. Check the paper, and correct the version there."
    )


def _tally(sheet: RawSheet, keys: Sequence[PrintedKey]) -> tuple[Ints, Ints, float]:
    """Each person's number right by each key, their number of answers, and the chance of a right guess."""
    table, blanks = sheet.table, EMPTY_TEXTS | item_codes(sheet.codes)
    right, answered = np.zeros((len(table), len(keys)), np.uint16), np.zeros(len(table), np.uint16)
    chances = []
    for column in sorted({column for key in keys for column in key}):
        texts, codes, rows = table.encoded(column)
        who = slice(None) if rows is None else rows
        labels = [canonical(text) for text in texts]
        is_answer = np.array([label not in blanks and not label.startswith(ABSENT) for label in labels], bool)
        earns = [[column in key and is_key(key[column], text) for key in keys] for text in texts]
        is_right = np.array(earns, bool).reshape(len(texts), len(keys)) & is_answer[:, None]
        right[who] += is_right.take(codes, axis=0)
        answered[who] += is_answer.take(codes)
        entry = next(key[column] for key in keys if column in key)
        used = set(np.compress(is_answer, labels).tolist())
        chances.append(1 / max(entry.n_options or len(entry.options or used & USUAL_LABELS or used), 2))
    return right, answered, float(np.mean(chances))


def _log_odds(right: Ints, answered: Ints, chance: float) -> Floats:
    """How much likelier so many right answers are from someone who sat this version than from guessing.

    The person's share of right answers is taken to be anything from chance up to all, evenly.
    """
    firsts, which = distinct_rows(np.column_stack([right, answered]))
    n_right, n_wrong = right[firsts, None], (answered - right)[firsts, None]
    share = chance + (1 - chance) * _ABILITIES
    terms = n_right * np.log(share / chance) + n_wrong * np.log((1 - share) / (1 - chance))
    return np.asarray(np.logaddexp.reduce(terms, axis=1)[which] - np.log(len(_ABILITIES)))
