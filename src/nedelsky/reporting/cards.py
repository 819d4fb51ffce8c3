"""What the report says of each item. Every share is of those who reached it, as `p_correct` is."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from nedelsky.analysis.review import EXPLAINS_MISFIT, Review
from nedelsky.arrays import Floats, Ints
from nedelsky.classical.bands import Bands, rest_bands
from nedelsky.classical.faults import USEFUL, is_surely_low
from nedelsky.classical.figures import UNREACHED
from nedelsky.classical.findings import ABOUT_THE_KEY, Finding
from nedelsky.data import Cell, Item
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.result import classical_of, model_of, sheets_of
from nedelsky.reporting.chart import COLOURS, GREY, INK, Chart, Series
from nedelsky.reporting.curves import Curves, colour_of
from nedelsky.reporting.svg import LONGEST_TAG
from nedelsky.text import counted, shortened

BLANKS = {Cell.MULTIPLE: "Several marked", Cell.OMITTED: "Skipped"}
KEY, LIKELY_KEY, TO_CHECK = "key", "likely key", "check"
# Skipping gets a line from this share of some band.
OFTEN = 0.1
# Of an item's several scores, those with none of the credit and all of it get lines.
END_COLOURS = {0.0: COLOURS[1], 1.0: COLOURS[0]}


class Row(NamedTuple):
    """An option, a score or a kind of blank.

    Attributes:
        share, by_band: Its share of everyone, and of each band.
        role: `KEY`, `LIKELY_KEY`, `TO_CHECK` or nothing.
        colour: That of its line, if it has one.
        text: What the option says, if its label does not.
        ruled_out: The ability from which half rule it out.
    """

    label: str
    share: float
    by_band: Floats
    kind: Literal["right", "wrong", "blank", "mean"]
    role: str = ""
    colour: str | None = None
    text: str = ""
    correlation: float = np.nan
    ruled_out: float = np.nan


@dataclass(frozen=True, eq=False)
class Cards:
    """A card for each item, by its position. Each works out its parts when they are first asked for."""

    review: Review
    useful: ClassVar[float] = USEFUL

    def card(self, number: int) -> Card:
        return Card(self, number)

    def __iter__(self) -> Iterator[Card]:
        return (self.card(number) for number in range(len(self.review.items)))

    @cached_property
    def model(self) -> FittedModel:
        return model_of(self.review.fit)

    @cached_property
    def curves(self) -> Curves:
        return Curves(self.review)

    @cached_property
    def counts(self) -> Ints:
        """On a cluster, only the sitting has everyone's. It also counts people of weight 0."""
        is_weighted = "weight" in sheets_of(self.review.fit).persons.columns
        return classical_of(self.review.fit).totals if is_weighted else self.review.sitting.counts

    @cached_property
    def figures(self) -> list[dict[str, Any]]:
        return self.review.items.to_dicts()

    @cached_property
    def findings(self) -> dict[str, list[Finding]]:
        by_item = defaultdict(list)
        for finding in self.review.findings:
            for name in finding.items:
                by_item[name].append(finding)
        return by_item


@dataclass(frozen=True, eq=False)
class Card:
    cards: Cards
    number: int

    @cached_property
    def item(self) -> Item:
        return self.cards.model.test[self.number]

    @property
    def figures(self) -> dict[str, Any]:
        """Its row of `Review.items`."""
        return self.cards.figures[self.number]

    @property
    def findings(self) -> list[Finding]:
        return self.cards.findings[self.item.name]

    @cached_property
    def flags(self) -> list[str]:
        return list(dict.fromkeys(finding.flag for finding in self.findings))

    @property
    def is_miskeyed(self) -> bool:
        return "miskey" in self.flags

    @property
    def is_weak(self) -> bool:
        """Whether its discrimination is low as shown, and no flag says why. That may be chance."""
        found = self.figures["item_rest"]
        return found is not None and round(found, 2) < USEFUL and set(self.flags).isdisjoint(EXPLAINS_MISFIT)

    @property
    def is_surely_weak(self) -> bool:
        return self.is_weak and is_surely_low(self.figures["item_rest"], self.n_reached)

    @cached_property
    def n_reached(self) -> int:
        counts = self.cards.counts[self.number]
        return int(counts.sum() - counts[UNREACHED].sum())

    @property
    def n_not_reached(self) -> int:
        return int(self.cards.counts[self.number, Cell.NOT_REACHED])

    @property
    def skipped(self) -> float:
        return self._share(Cell.OMITTED)

    def _share(self, cell: int) -> float:
        return float(self.cards.counts[self.number, cell] / self.n_reached) if self.n_reached else np.nan

    @cached_property
    def bands(self) -> Bands:
        return rest_bands(classical_of(self.cards.review.sample), self.number)

    @cached_property
    def rows(self) -> list[Row]:
        item, bands = self.item, self.bands
        rows = [self._option(option) for option in range(len(item.options))]
        listed = {label.upper() for label in item.options}
        unchosen = () if item.scored else (pair for pair in item.option_wording if pair[0] not in listed)
        rows += [Row(label, 0.0, 0 * bands.credit, "wrong", text=text) for label, text in unchosen]
        if not item.scored and (unseen := (item.n_options or 0) - len(rows)) > 0:
            rows.append(Row(f"{counted(unseen, 'option')} that nobody chose", 0.0, 0 * bands.credit, "blank"))
        for cell, label in BLANKS.items():
            if self.cards.counts[self.number, cell]:
                colour = GREY if cell == Cell.OMITTED and (bands.shares[cell] >= OFTEN).any() else None
                rows.append(Row(label, self._share(cell), bands.shares[cell], "blank", colour=colour))
        if item.scores:
            rows.append(Row("Marks earned", self.figures["p_correct"], bands.credit, "mean", colour=INK))
        return rows

    def _option(self, option: int) -> Row:
        item, classical = self.item, classical_of(self.cards.review.fit)
        label, credit = item.options[option], item.credit[option]
        row = Row(
            label,
            self._share(option),
            self.bands.shares[option],
            "right" if credit == 1 and not item.scores else "wrong",
            correlation=classical.correlation(self.number, (option,)),
        )
        if item.scores:
            # Where scores are finer than the levels, each level between the ends stands for those near it.
            about = "about " * (self.number in classical.data.exact_scores and 0 < credit < 1)
            return row._replace(label=about + label, colour=END_COLOURS.get(credit))
        if item.scored:
            return row._replace(label="Right", colour=INK) if credit else row._replace(label="Wrong")
        is_rival = any(each.option == label and each.flag in ABOUT_THE_KEY for each in self.findings)
        return row._replace(
            role=KEY if credit else (LIKELY_KEY if self.is_miskeyed else TO_CHECK) if is_rival else "",
            colour=colour_of(item, option),
            text=item.wording_of(label),
            # The model takes the key to be right.
            ruled_out=np.nan if self.is_miskeyed else self.cards.curves.ruled_out(self.number, option),
        )

    @property
    def chart(self) -> Chart:
        """The table's shares as lines. No model is in it, so a wrong key cannot bend it."""
        x, series = np.arange(float(len(self.bands.credit))), []
        leading = (LIKELY_KEY,) if self.is_miskeyed else (KEY, TO_CHECK)
        for row in self.rows:
            if row.colour and len(x):
                is_bold = row.role in leading if row.role else row.colour == INK
                is_dashed = row.kind == "blank" or row.role == KEY
                kind: Literal["bold", "dashed", "line"] = (
                    "bold" if is_bold else "dashed" if is_dashed else "line"
                )
                series.append(Series(kind, x, row.by_band, row.colour, self._line_name(row)))
                if is_bold:
                    series.append(Series("dots", x, row.by_band, row.colour))
        return Chart(
            f"Item {self.item.name}",
            "Score on the other items",
            "Of those who reached it" if len(x) else "Too few reached it",
            series,
            shares=True,
            columns=["Weakest", *[""] * (len(x) - 2), "Strongest"],
            top=1,
            names_lines=True,
        )

    def _line_name(self, row: Row) -> str:
        if self.item.scores and row.kind == "wrong":
            return "Full marks" if row.label == self.item.options[-1] else "No marks"
        role = f": {row.role}" if row.role else ""
        return shortened(row.label, LONGEST_TAG - len(role)) + role

    @property
    def curves(self) -> Chart:
        return self.cards.curves.chart(self.number)
