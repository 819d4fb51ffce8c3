"""Names as people type them, and names and numbers as messages show them."""

import json
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence


def fold(name: str) -> str:
    """A name without the differences that people do not mean: case, spacing and Unicode form."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


def natural(name: str) -> list[tuple[int, str]]:
    """A sort key that puts Q2 before Q10."""
    return [
        (len(number.lstrip("0")), number.lstrip("0") or word)
        for number, word in re.findall(r"(\d+)|(\D+)", name)
    ]


def listed(things: Sequence[object], limit: int = 5) -> str:
    """The first few things."""
    shown = ", ".join(map(str, things[:limit]))
    return shown if len(things) <= limit else f"{shown} and {len(things) - limit:,} more"


def in_full(things: Sequence[object]) -> str:
    """All the things, as a sentence lists them."""
    *first, last = map(str, things or [""])
    return f"{', '.join(first)} and {last}" if first else last


def decimal(value: float | None, pattern: str) -> str:
    """A number for a page, with a true minus sign. An unknown one is empty."""
    return "" if value is None or math.isnan(value) else format(value, pattern).replace("-", "\N{MINUS SIGN}")


def trimmed(value: float | None) -> str:
    """Points for a page, with no more decimals than they need, up to three."""
    return decimal(value, "z,.3f").rstrip("0").rstrip(".")


def percent(share: float | None, decimals: int = 0) -> str:
    """A share in per cent. It reads as 0% or 100% only if it is none or all."""
    if share is None or math.isnan(share):
        return ""
    share = round(float(share), 12)  # Weighted sums are not exact.
    if share in (0, 1):
        return f"{share:z.0%}"
    for places in (decimals, max(decimals, 1)):
        if float(f"{share:.{places}%}"[:-1]) not in (0, 100):
            return decimal(share, f".{places}%")
    step = 10.0**-places
    edge = round(share) * 100 + (step if share > round(share) else -step)
    return f"{'<' if edge > 100 * share else '>'}{decimal(edge, f'.{places}f')}%"


def shortened(text: str, longest: int = 40) -> str:
    return text[: longest - 1] + "…" if text[longest:] else text


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def keyword(name: str, value: str | int) -> str:
    """A keyword argument as a message shows it: in backticks, and ready to paste into Python."""
    # A backtick in the user's text would end the quotation early.
    quoted = json.dumps(value, ensure_ascii=False).replace("`", r"\x60")
    return f"`{name}={quoted}`"


def literal(text: str) -> str | int:
    """A code as people write it in Python: 9 as a number, but 09 and r as text."""
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else text


class NameFinder:
    """Finds one of some names by any spelling, by an alias, or by the number in which it alone ends."""

    def __init__(self, names: Sequence[str], aliases: Mapping[str, str]) -> None:
        numbered = defaultdict(set)
        for name in names:
            if number := re.search(r"(?<!\d)0*(\d+)$", name):
                numbered[number[1]].add(name)
        self._names = {number: alike.pop() for number, alike in numbered.items() if len(alike) == 1}
        self._names |= {**aliases, **{spell(name): name for spell in (fold, str) for name in names}}

    def find(self, name: str) -> str | None:
        return self._names.get(name, self._names.get(fold(name)))
