"""What each candidate is told. Whatever is withheld is withheld here, so that no page can show it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nedelsky.analysis.release.slips import ruled_out_by_peers
from nedelsky.analysis.topics.subscores import subscores
from nedelsky.arrays import Floats
from nedelsky.classical.points import MarkScheme
from nedelsky.data import Cell, Item, Responses
from nedelsky.data.items import Placement
from nedelsky.data.matrix import KINDS
from nedelsky.data.reading.labels import canonical
from nedelsky.fitting.result import Fit, internals, model_of
from nedelsky.fitting.topics.model import topic_names
from nedelsky.text import NameFinder, natural

# Nothing is said of a class, a topic or a question that fewer people sat.
SMALLEST_CLASS = 10
# A choice is pointed out if this share of equally able people rule it out, at most so many times a sheet.
MOST_PEERS, MOST_SLIPS = 2 / 3, 5
_STEP = 5


class ClassMean(NamedTuple):
    """A percentage in steps of 5. With a `bound`, "≤" or "≥", the mean may lie anywhere beyond it."""

    percent: int
    bound: str

    @classmethod
    def of(cls, shares: Floats) -> ClassMean | None:
        """Kept two people from either end, where a mean would tell a reader what everyone else got."""
        if len(shares) < SMALLEST_CLASS:
            return None
        edge = _STEP * math.ceil(200 / len(shares) / _STEP)
        percent = min(max(_STEP * round(100 * float(shares.mean()) / _STEP), edge), 100 - edge)
        return cls(percent, {edge: "≤", 100 - edge: "≥"}.get(percent, ""))


class TopicResult(NamedTuple):
    name: str
    points: float
    max_points: float
    class_mean: ClassMean | None
    verdict: str | None


class Question(NamedTuple):
    """As the candidate's version printed it. `answer` and `key` are empty unless the key is shown."""

    name: str
    outcome: str
    points: float
    max_points: float
    class_mean: ClassMean | None = None
    answer: str = ""
    key: str = ""


class Slip(NamedTuple):
    question: str
    topic: str
    answer: str
    share: float


class Candidate(NamedTuple):
    """One person's feedback. `row` is their sheet's place in the input, from 0."""

    row: int
    result: dict[str, Any]
    class_mean: ClassMean | None
    topics: list[TopicResult]
    slips: list[Slip]
    questions: list[Question]


@dataclass(frozen=True, eq=False)
class Candidates:
    """Everyone who answered anything. `data` are the sheets, in the terms of the fit's items."""

    fit: Fit
    data: Responses
    shows_questions: bool
    shows_key: bool

    def __iter__(self) -> Iterator[Candidate]:
        scores = self.fit.scores(self._new_sheets)
        mean = self._mean(scores["points"].to_numpy(), scores["max_points"].to_numpy())
        shown = ["id", "points", "max_points", "grade", "passed", "scaled_score"]
        shown += ["n_correct", "n_partial", "n_wrong", "n_blank"] + ["percentile"] * (mean is not None)
        for row, result in enumerate(scores.iter_rows(named=True)):
            if self.data.present[row]:
                questions = self._questions(row) if self.shows_questions else []
                own = {name: result.get(name) for name in shown}
                yield Candidate(row, own, mean, self._topics.get(row, []), self._slips(row), questions)

    @property
    def _new_sheets(self) -> Responses | None:
        return None if self.data is internals(self.fit).data else self.data

    def _mean(self, points: Floats, most: Floats) -> ClassMean | None:
        sat = self.data.present & (most > 0)
        return ClassMean.of(points[sat] / most[sat])

    @cached_property
    def _topics(self) -> dict[int, list[TopicResult]]:
        results: dict[int, list[TopicResult]] = defaultdict(list)
        if not topic_names(self.data.items):
            return results
        profiles = subscores(self.fit, self._new_sheets).profiles
        for (name,), scores in self.fit.topic_scores(self._new_sheets).group_by("topic", maintain_order=True):
            points, most = scores["points"].to_numpy(), scores["max_points"].to_numpy()
            mean, verdicts = self._mean(points, most), profiles.filter(topic=name)["verdict"].to_list()
            for row in np.flatnonzero(most > 0).tolist():
                verdict = verdicts[row] if mean else None
                results[row].append(TopicResult(name, points[row], most[row], mean, verdict))
        return results

    @cached_property
    def _peers(self) -> Floats:
        # Of two options, to be told that one's choice was wrong is to be told the key.
        fewest = 2 if self.shows_questions else 3
        is_told = [item.status != "pretest" and len(item.options) >= fewest for item in self.data.items]
        is_common = (self.data.cells >= 0).sum(0) >= SMALLEST_CLASS
        return np.asarray(ruled_out_by_peers(model_of(self.fit), self.data) * (is_common & is_told))

    def _slips(self, row: int) -> list[Slip]:
        slips, shares = [], self._peers[row]
        for at in np.argsort(-shares, kind="stable")[: min(MOST_SLIPS, (shares >= MOST_PEERS).sum())]:
            item = self.data.items[at]
            answer = self._label(row, item, self.data.cells[row, at]) if self.shows_key else ""
            slips.append(Slip(self._name(row, item.name), item.topic, answer, float(shares[at])))
        return slips

    @cached_property
    def _marks(self) -> tuple[Floats, Floats, list[ClassMean | None]]:
        """Persons by items: the points and the share of full credit. Then each item's mean share."""
        data, scheme = self.data, internals(self.fit).scheme or MarkScheme()
        worth, items = np.zeros((data.n_items, KINDS)), np.arange(data.n_items)
        for of_item, item in zip(worth, data.items, strict=True):
            of_item[: len(item.options)] = scheme.worth(item)
        points, credit = worth[items, data.cells], data.credit[items, data.cells]
        for at, corrections in data.credit_corrections().items():
            points[:, at] += worth[at].max() * corrections
            credit[:, at] += corrections
        sat = (data.cells != Cell.NOT_ADMINISTERED) & data.present[:, None]
        return points, credit.round(9), [ClassMean.of(credit[sat[:, at], at]) for at in items]

    def _questions(self, row: int) -> list[Question]:
        (points, credit, means), questions = self._marks, []
        for at, (item, cell) in enumerate(zip(self.data.items, self.data.cells[row].tolist(), strict=True)):
            if cell != Cell.NOT_ADMINISTERED and item.status != "pretest":
                outcome = _outcome(cell, credit[row, at])
                marks = (self._name(row, item.name), outcome, points[row, at], item.points, means[at])
                answer, key = self._answer_and_key(row, item, cell) if self.shows_key else ("", "")
                questions.append(Question(*marks, answer, key))
        is_sorted = bool(self.data.codes.versions) or self._is_in_natural_order
        for each, is_given in zip(self.data.codes.credited, self._given_credited[row], strict=True):
            if is_given:
                questions.append(Question(self._name(row, each.name), "credited", each.points, each.points))
        return sorted(questions, key=lambda each: natural(each.name)) if is_sorted else questions

    @cached_property
    def _given_credited(self) -> list[list[bool]]:
        return list(self.data.given_credited.tolist())

    @cached_property
    def _is_in_natural_order(self) -> bool:
        names = [item.name for item in self.data.items]
        return names == sorted(names, key=natural)

    def _answer_and_key(self, row: int, item: Item, cell: int) -> tuple[str, str]:
        if item.select_all:
            # Reading keeps the score of a set, and not the set. A version's order of its options is unknown.
            return "", "" if self._placement(row, item.name).options else "+".join(item.select_all.keys)
        if item.scored:
            return "", ""
        key = "/".join(sorted(self._label(row, item, each) for each in item.keys))
        return self._label(row, item, cell) if cell >= 0 else "", key

    @cached_property
    def _placements(self) -> dict[tuple[str, str], Placement]:
        """A map may call an item by its number, or spell it otherwise than the key."""
        names = [item.name for item in self.data.items] + [each.name for each in self.data.codes.credited]
        items = NameFinder(names, {})
        return {(each.version, items.find(each.item) or each.item): each for each in self.data.codes.versions}

    def _placement(self, row: int, name: str) -> Placement:
        has_versions = self._placements and "booklet" in self.data.persons.columns
        version = self.data.persons["booklet"][row] if has_versions else ""
        return self._placements.get((version, name)) or Placement(version, name, name)

    def _name(self, row: int, name: str) -> str:
        return self._placement(row, name).question

    def _label(self, row: int, item: Item, option: int) -> str:
        order, label = self._placement(row, item.name).options, item.options[option]
        return dict(zip(order, sorted(order, key=natural), strict=True)).get(canonical(label), label)


def _outcome(cell: int, credit: float) -> str:
    if cell < 0:
        return "multiple" if cell == Cell.MULTIPLE else "blank"
    return "right" if credit >= 1 else "part" if credit > 0 else "wrong"
