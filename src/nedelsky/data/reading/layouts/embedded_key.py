"""Settles between the key that a file holds and the one that the user gave."""

from dataclasses import replace

from nedelsky.data.reading.key import is_annulled
from nedelsky.data.reading.labels import KeyEntry, canonical, position
from nedelsky.data.reading.layouts.base import RawSheet
from nedelsky.errors import InputError
from nedelsky.text import NameFinder, listed


def reconciled(sheet: RawSheet) -> RawSheet:
    """The sheet with one key. The user's wins, since that is how an export's key is corrected.

    The file's key supplies what the user's does not say, such as options and points.
    """
    key, embedded = sheet.key, {entry.name: entry for entry in sheet.embedded_key.entries}
    if not key.given:
        return replace(sheet, key=sheet.embedded_key) if embedded else sheet
    if not key.named and len(embedded) == len(key.entries):
        key = key.calling(embedded)
    if not key.named or not (embedded or sheet.aliases):
        return sheet
    names = NameFinder(sheet.table.header, sheet.aliases)
    entries = [replace(entry, name=names.find(entry.name) or entry.name) for entry in key.entries]
    entries = [
        _filled_in(entry, embedded[entry.name]) if entry.name in embedded and not key.saved else entry
        for entry in entries
    ]
    entries = [
        replace(entry, wording=entry.wording or embedded.get(entry.name, entry).wording) for entry in entries
    ]
    differing = [
        entry.name
        for entry in entries
        if entry.name in embedded
        and embedded[entry.name].keys
        and not (entry.select_all or entry.credited)
        and set(map(canonical, entry.keys)).isdisjoint(map(canonical, embedded[entry.name].keys))
    ]
    if key.saved and 2 * len(differing) > len(embedded):
        raise InputError(
            f"{sheet.table.source} has other keys than the model for {len(differing):,} of {len(embedded):,} "
            "items, so it seems to be another exam or version. For another version, give a `version_map`."
        )
    note = f"The key that you gave was used. The one in {sheet.table.source} differs on {listed(differing)}."
    return replace(sheet, key=replace(key, entries=tuple(entries))).noting(*[note] * bool(differing))


def _filled_in(entry: KeyEntry, embedded: KeyEntry) -> KeyEntry:
    if is_annulled(entry) and position(entry.text, embedded.options) is None:
        return entry
    if entry.points == 1 and entry.max_score is None:
        entry = replace(entry, points=embedded.points)
    if entry.status == "counted":
        entry = replace(entry, status=embedded.status)
    if entry.select_all or entry.credited:
        return entry
    if embedded.scored:
        return entry.as_scored(entry.n_options, entry.max_score or embedded.max_score)
    if entry.options or not embedded.options:
        return entry if entry.options else replace(entry, n_options=entry.n_options or embedded.n_options)
    keys = [entry.text] if position(entry.text, embedded.options) is not None else entry.text.split("/")
    return replace(entry, keys=tuple(keys), options=embedded.options, n_options=None)
