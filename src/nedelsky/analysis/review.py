"""Everything that is wrong with a test's items, from their counts, the model and the groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from nedelsky import progress
from nedelsky.analysis import coverage
from nedelsky.analysis.checks.items import ItemFit, item_fit
from nedelsky.analysis.dif import Dif, dif
from nedelsky.analysis.sitting import Sitting
from nedelsky.analysis.verdict import Verdict, verdict
from nedelsky.arrays import chosen
from nedelsky.classical.faults import faults
from nedelsky.classical.findings import Finding, with_flags, worst_first
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.fitting.groups import group_labels
from nedelsky.fitting.result import Fit, classical_of, model_of, sheets_of, with_internals
from nedelsky.text import counted, in_full

# With this many answers to a typical item, only the size of a misfit decides, and more people add nothing.
ENOUGH_ANSWERS = 30_000
# A finding names all its groups, or else counts them. The page's table of groups names them in any case.
MOST_NAMED = 15
# An item's worse faults explain its misfit.
EXPLAINS_MISFIT = ("miskey", "strong_distractor", "doubtful_scoring", "second_answer", "no_discrimination")


@dataclass(frozen=True, eq=False)
class Review:
    """What `nedelsky.review` found. Each part is computed when it is first asked for.

    Attributes:
        fit: The fit that is reviewed.
        reference: The group that the others are compared with. None means the one that sets the scale.
    """

    fit: Fit
    reference: str | None = None

    @cached_property
    def findings(self) -> list[Finding]:
        """Every fault that was found in an item, worst first."""
        progress.report("Checking the items", 0.0)
        found = list(faults(classical_of(self.fit)))
        explained = {finding.items for finding in found if finding.flag in EXPLAINS_MISFIT}
        found += [finding for finding in self._misfits() if finding.items not in explained]
        return worst_first([*found, *self._differences()])

    @cached_property
    def verdict(self) -> Verdict:
        """The headline, with what was checked and what the checks could not tell."""
        checks = [
            coverage.of_keys(classical_of(self.fit), self.findings),
            coverage.of_discrimination(classical_of(self.fit)),
            coverage.of_item_fit(self.item_fit),
        ]
        if self.dif is not None:
            checks.append(coverage.of_groups(self.dif))
        return verdict(self.sitting, self.findings, checks)

    @cached_property
    def sitting(self) -> Sitting:
        """Who sat the exam, their scores and the reliability."""
        return Sitting(self.fit, self.sample)

    @cached_property
    def items(self) -> pl.DataFrame:
        """`fit.items`, with every flag, `alpha_without` each item and its `upper_lower` index."""
        return with_flags(self.fit.items, self.findings).hstack(self.sitting.item_statistics)

    @cached_property
    def options(self) -> pl.DataFrame:
        """`fit.options`, with each one's correlation with the rest score and its count in each score band."""
        return self.fit.options.hstack(classical_of(self.fit).options)

    @cached_property
    def sample(self) -> Fit:
        """The fit, with no more of its sheets than are needed. Every group keeps some."""
        data = sheets_of(self.fit)
        share = ENOUGH_ANSWERS / max(np.median(classical_of(self.fit).totals[:, :MAX_OPTIONS].sum(1)), 1)
        if share > 0.5:
            return self.fit
        kept = chosen(share, data.n_persons)
        if "group" in data.persons.columns:
            counts = pl.col("weight") > 0 if "weight" in data.persons.columns else pl.col("id").is_not_null()
            kept |= data.persons.select(counts.cum_sum().over("group") <= 30).to_series().to_numpy()
        return with_internals(self.fit, data=data.take(kept))

    @cached_property
    def item_fit(self) -> ItemFit:
        """The test of each item's fit, on the `sample`."""
        return item_fit(self.sample)

    @cached_property
    def dif(self) -> Dif | None:
        """The differences between groups, or None with fewer than two groups."""
        return dif(self.fit, self.reference) if len(group_labels(sheets_of(self.fit))) > 1 else None

    def _misfits(self) -> Iterator[Finding]:
        verbs = {item.name: "score" if item.scored else "choose option" for item in model_of(self.fit).test}
        for name, size, option in self.item_fit.items.filter("misfit")["item", "rmsd", "worst_option"].rows():
            problem = (
                f"The share who {verbs[name]} {option.replace(';', ' or ')} does not follow ability as the "
                f"model expects: it is off by about {100 * size:.0f} in 100."
            )
            yield Finding(
                "misfit", (name,), problem, "Look at its curves, and check it for ambiguity.", size, option
            )

    def _differences(self) -> Iterator[Finding]:
        if self.dif is None:
            return
        for rows in self.dif.items.filter("flagged").partition_by("item"):
            sides = [
                f"{side} for {counted(len(groups), 'group') if groups[MOST_NAMED:] else in_full(groups)}"
                for side, kind in (("harder", "C-"), ("easier", "C+"))
                if (groups := rows.filter(ets_class=kind)["group"].to_list())
            ]
            both = ", and ".join(sides) + "," * (len(sides) - 1)
            problem = f"At the same total score, it is {both} than for {self.dif.reference}."
            advice = "Have it read for content or wording that favours a group."
            size = rows["delta"].abs().fill_null(np.inf).to_numpy().max()
            yield Finding("group_difference", (rows["item"][0],), problem, advice, size)


def review(fit: Fit, reference: str | None = None) -> Review:
    """Find the items that need attention.

    Args:
        fit: A fit that holds its sheets.
        reference: The group that the others are compared with, as for `dif`.

    Returns:
        The `findings`, the `verdict`, and the tables `items` and `options`.

    Example:
        >>> import nedelsky as nd
        >>> data = nd.simulate(800, 20, seed=1).responses
        >>> keys = [data.items[0].distractors[0], *(item.keys for item in data.items[1:])]
        >>> review(nd.fit(nd.Responses.from_array(data.cells, keys))).findings[0].flag
        'miskey'
    """
    sheets_of(fit)  # A fit without its sheets is refused now, not when a part is first asked for.
    return Review(fit, reference)
