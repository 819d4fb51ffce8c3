"""Turns a text file's bytes into UTF-8, or says that their encoding has to be named."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import NamedTuple

import chardet

from nedelsky.errors import Answer, InputError, asking
from nedelsky.text import keyword

_UNICODE, _WESTERN = ("utf-8", "utf-8-sig", "utf-16"), "cp1252"


class _Trust(NamedTuple):
    """What the library's confidence in an encoding counts for, and the least at which it is believed."""

    weight: float
    least: float


# The library is made for prose. On a few names it readily takes an accent for a letter of another script.
_TRUST = {
    **dict.fromkeys(_UNICODE, _Trust(1, 0)),
    _WESTERN: _Trust(1.4, 0),
    "cp1254": _Trust(1.4, 0.05),
    **dict.fromkeys(["cp1250", "iso8859-2", "cp1257"], _Trust(1, 0.05)),
    **dict.fromkeys(["cp1251", "koi8-r", "cp866", "cp1253", "cp1255", "cp1256"], _Trust(0.25, 0.2)),
    **dict.fromkeys(["cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949"], _Trust(0.6, 0.3)),
}
# A reading with this share of the best one's score is as good as it.
_AS_GOOD = 0.9
_SAMPLED_LINES = 2000

_named: ContextVar[str | None] = ContextVar("encoding", default=None)


@contextmanager
def text_encoding(encoding: str | None) -> Iterator[None]:
    """Within this block, every text file that is not Unicode is read in `encoding`, if one is given."""
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"{keyword('encoding', str(encoding))} is not a known encoding. Name one such as cp1251 or gbk."
        ) from error
    token = _named.set(encoding or _named.get())
    try:
        yield
    finally:
        _named.reset(token)


def as_utf8(raw: bytes, source: str) -> tuple[bytes, list[str]]:
    """The text with no byte-order mark, and a note if its code page was inferred."""
    # UTF-16, which is full of zeros, cannot be cut into cells before it is decoded.
    sample, notes = raw if b"\0" in raw else _accented_cells(raw), []
    scores = _scores(sample)
    encoding = next((each for each in scores if each in _UNICODE), _named.get())
    if encoding is None:
        encoding = _agreed(scores, sample, source)
        notes.append(f"{source} was read as {encoding}. If names look wrong, name another with `encoding`.")
    try:
        text = raw if encoding == "utf-8" and not sample else raw.decode(encoding).encode()
    except UnicodeError as error:
        message = f"{source} is not all text in {encoding}. Name its `encoding`, or save it as CSV UTF-8."
        others = {} if encoding in _UNICODE else _readings(scores, sample)
        raise _which(message, source, others) from error
    return text.removeprefix(codecs.BOM_UTF8), notes


def _accented_cells(raw: bytes) -> bytes:
    """The different cells that are not ASCII. Among a sheet's answers, the library would overlook them."""
    lines = islice((line for line in io.BytesIO(raw) if not line.isascii()), _SAMPLED_LINES)
    cells = () if raw.isascii() else re.split(rb'[,;"<\x00-\x1f\x7f]', b"".join(lines))
    accented = b" ".join(dict.fromkeys(cell for cell in cells if not cell.isascii()))
    # At the very end, an accent could be half of a character that was cut off.
    return accented and accented + b","


def _scores(sample: bytes) -> dict[str, float]:
    """The encodings that the library finds possible, best first."""
    readings = chardet.detect_all(
        sample,
        ignore_threshold=True,
        compat_names=False,
        include_encodings=[*_TRUST, "ascii"],
        no_match_encoding="ascii",
    )
    scores = {
        name: each["confidence"] * _TRUST[name].weight
        for each in readings
        if (name := each["encoding"] or "") in _TRUST
    }
    return dict(sorted(scores.items(), key=lambda each: -each[1]))


def _agreed(scores: dict[str, float], sample: bytes, source: str) -> str:
    """The best encoding, if it is convincing and those that are as good give the same text."""
    texts = {each: sample.decode(each, "replace") for each in scores}
    top = max(scores.values(), default=0.0)
    best = [each for each in scores if scores[each] >= _AS_GOOD * top]
    if len({texts[each] for each in best}) == 1 and top > 0:
        if texts[best[0]] == texts.get(_WESTERN):
            return _WESTERN
        if top / _TRUST[best[0]].weight >= _TRUST[best[0]].least:
            return best[0]
    readings = _readings(scores, sample)
    choices = [f"{keyword('encoding', each)} gives {text!r}" for each, text in readings.items()]
    message = (
        f"{source} is not UTF-8, and its text does not show which code page it is in. Save it as CSV UTF-8, "
        f"or name its `encoding`{': ' if choices else ''}{'; '.join(choices)}."
    )
    raise _which(message, source, readings)


def _readings(encodings: Iterable[str], sample: bytes) -> dict[str, str]:
    """The first few encodings that give different texts, each with the beginning of its own."""
    first_to_give: dict[str, str] = {}
    for each in encodings:
        if "\N{REPLACEMENT CHARACTER}" not in (text := sample.decode(each, "replace")):
            first_to_give.setdefault(text, each)
    return {each: text[:30].rstrip(",") for text, each in islice(first_to_give.items(), 4)}


def _which(message: str, source: str, readings: dict[str, str]) -> InputError:
    question = (
        f"The letters in {source} can be read in several ways. If none looks right, save it as CSV UTF-8. "
        "Which is right?"
    )
    answers = (Answer(f"“{text}” ({each})", {"encoding": each}) for each, text in readings.items())
    return asking(message, question, answers)
