"""Settles between the key that a file holds and the one that the user gave."""

from dataclasses import replace

from nedelsky.data.reading.key import is_annulled
from nedelsky.data.reading.labels import Entry, canonical, position
from nedelsky.data.reading.layouts.base import Sheet
from nedelsky.errors import InputError
from nedelsky.text import Finder, listed


def reconciled(sheet: Sheet) -> Sheet:
    """The user's key wins, since that is how an export's is corrected. The file fills in the rest."""
    key, own = sheet.key, {entry.name: entry for entry in sheet.own_key.entries}
    if not key.given:
        return replace(sheet, key=sheet.own_key) if own else sheet
    if not key.named and len(own) == len(key.entries):
        key = key.calling(own)
    if not key.named or not (own or sheet.aliases):
        return sheet
    names = Finder(sheet.table.header, sheet.aliases)
    entries = [replace(entry, name=names.find(entry.name) or entry.name) for entry in key.entries]
    entries = [
        _filled_in(entry, own[entry.name]) if entry.name in own and not key.saved else entry
        for entry in entries
    ]
    differing = [
        entry.name
        for entry in entries
        if entry.name in own
        and set(map(canonical, entry.keys)).isdisjoint(map(canonical, own[entry.name].keys))
    ]
    if key.saved and 2 * len(differing) > len(own):
        raise InputError(
            f"{sheet.table.source} has other keys than the model for {len(differing):,} of {len(own):,} "
            "items, so it seems to be another exam or version. For another version, give a `version_map`."
        )
    note = f"The key that you gave was used. The one in {sheet.table.source} differs on {listed(differing)}."
    return replace(sheet, key=replace(key, entries=tuple(entries))).noting(*[note] * bool(differing))


def _filled_in(entry: Entry, own: Entry) -> Entry:
    if is_annulled(entry) and position(entry.text, own.options) is None:
        return entry
    if own.scored:
        return replace(own, block=entry.block)
    entry = replace(entry, points=own.points if entry.points == 1 else entry.points)
    if entry.options or not own.options:
        return entry if entry.options else replace(entry, n_options=entry.n_options or own.n_options)
    keys = [entry.text] if position(entry.text, own.options) is not None else entry.text.split("/")
    return replace(entry, keys=tuple(keys), options=own.options, n_options=None)
