"""`report.html`: one page that needs no network, and names no candidate unless asked to."""

import os
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from html import escape
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from nedelsky import progress
from nedelsky.analysis import coverage
from nedelsky.analysis.blanks.diagnostics import section_tables
from nedelsky.analysis.populations.rules import groups_by_rule
from nedelsky.analysis.review import Review, review
from nedelsky.classical.figures import UNREACHED, without_absentees
from nedelsky.classical.findings import MINOR
from nedelsky.data import Cell
from nedelsky.fitting.blank_range import MOST_PENALTY, has_range
from nedelsky.fitting.reporting_scale import ReportingScale
from nedelsky.fitting.result import Fit, internals, model_of, reporting_scale, sheets_of
from nedelsky.forks import fork_safe
from nedelsky.output import write_file
from nedelsky.reporting import charts
from nedelsky.reporting.cards import Cards
from nedelsky.reporting.svg import Drawing
from nedelsky.reporting.wright import of_wright_map

# Beyond these, the page keeps the worst items and sections, and the largest groups.
MOST_CARDS, MOST_SECTIONS, MOST_GROUPS = 300, 4, 40
# A smaller group's mean would come close to showing one person's result.
SMALLEST_GROUP = 5
FLAG_NAMES = {
    "miskey": "Probable miskey",
    "strong_distractor": "Strong distractor",
    "doubtful_scoring": "Doubtful scoring",
    "second_answer": "Second answer",
    "none_correct": "Nobody right",
    "no_discrimination": "No discrimination",
    "group_difference": "Group difference",
    "too_long": "Too little time",
    "heavy_omitting": "Often skipped",
    "misfit": "Misfit",
    "unanswered": "Unanswered",
    "too_few_answers": "Too few to tell",
    "all_correct": "Everyone right",
    "unused_distractor": "Unused distractor",
}


@dataclass(frozen=True, repr=False)
class Report:
    """A page that needs no network. A notebook displays it.

    Attributes:
        html: The page's text.
    """

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, replacing any earlier file in one step.

        Args:
            path: The file to write.
        """
        write_file(path, self.html)

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" width="100%" height="700"'
        return f'<iframe {frame} srcdoc="{escape(self.html)}"></iframe>'


@fork_safe
def report(
    source: Fit | Review,
    *,
    title: str = "Test report",
    scores: pl.DataFrame | None = None,
    by_rule: pl.DataFrame | None = None,
    reword: Callable[[str], str] = str,
) -> Report:
    """The page for an examiner.

    Args:
        source: A fit that holds its sheets, or its review.
        title: The page's heading.
        scores: Individuals' results to list, such as `fit.scores()`. By default the page has none.
        by_rule: `groups_by_rule(fit)`, if it is at hand.
        reword: Applied to each of the fit's notes. The commands use it to name flags in place of arguments.

    Returns:
        The page, whose `html` is its text and which can `save` itself.

    Example:
        >>> import nedelsky as nd
        >>> "The test is sound" in report(nd.fit(nd.simulate(500, 30, seed=1).responses)).html
        True
    """
    found = review(source) if isinstance(source, Fit) else source
    fit, findings = found.fit, defaultdict(list)
    test = model_of(fit).test
    for finding in found.findings:
        for name in finding.items:
            findings[name].append(finding)
    progress.report("Report", 0.0)
    numbers = {item.name: number for number, item in enumerate(test)}
    carded = sorted(numbers[name] for name in list(dict.fromkeys([*findings, *numbers]))[:MOST_CARDS])
    counts = found.sitting.counts
    script = "".join(
        files(__package__).joinpath(f"templates/{name}.js").read_text("utf-8") for name in ("page", "cards")
    )
    page = (
        _environment(reporting_scale(fit))
        .get_template("page.html")
        .render(
            title=title,
            version=version("nedelsky"),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
            fit=fit,
            test=test,
            credited=[item.name for item in model_of(fit).codes.credited],
            scored_models=sorted(
                {each.name for each in model_of(fit).measurement.models if each.outcome == "score"}
            ),
            settings=internals(fit).settings,
            n_sampled=None if found.sample is fit else sheets_of(found.sample).n_persons,
            caveats=[reword(caveat) for caveat in internals(fit).caveats],
            review=found,
            sitting=found.sitting,
            attention=[finding for finding in found.findings if finding.flag not in MINOR],
            minor=[finding for finding in found.findings if finding.flag in MINOR],
            scores_chart=charts.of_scores(found.sitting),
            cards=Cards(found),
            findings=findings,
            carded={test[number].name: number for number in carded},
            omitted=counts[:, Cell.OMITTED] / (counts.sum(1) - counts[:, UNREACHED].sum(1)).clip(1),
            information=charts.of_information(fit),
            wright_chart=of_wright_map(found.sample) if fit.model == "rasch" else None,
            scores=scores,
            **_blanks(found),
            **_groups(found, by_rule),
        )
    )
    return Report(page)


def _blanks(found: Review) -> dict[str, Any]:
    totals, data = found.sitting.counts.sum(0), without_absentees(sheets_of(found.sample))
    given = totals.sum() - totals[Cell.NOT_ADMINISTERED]
    shares = {kind: totals[kind] / given for kind in (Cell.OMITTED, Cell.NOT_REACHED, Cell.MULTIPLE)}
    sections = []
    if shares[Cell.NOT_REACHED] and all(administration.regular for administration in data.administrations):
        finishers, not_reached = section_tables(data)
        stops = not_reached.group_by("section").agg(
            pl.len(), stops=(pl.col("n") * pl.col("p_not_reached")).max()
        )
        telling = stops.filter(pl.col("len") > 2, pl.col("stops") >= charts.FEWEST)
        sections = [
            (
                charts.of_finishers(finishers.filter(section=n)),
                charts.of_not_reached(not_reached.filter(section=n)),
            )
            for n in telling.top_k(MOST_SECTIONS, by=["stops", "section"])["section"].sort()
        ]
    return {"blanks": list(shares.values()), "sections": sections}


def _groups(found: Review, by_rule: pl.DataFrame | None) -> dict[str, Any]:
    fit = found.fit
    if fit.groups is None or len(fit.groups) < 2:
        return {"groups": None, "rules_chart": None}
    largest = fit.groups.filter(pl.col("n") >= SMALLEST_GROUP).top_k(MOST_GROUPS, by="n")["group"]
    is_shown = pl.col("group").is_in(largest.implode())
    groups = fit.groups.filter(is_shown)
    if groups.is_empty():
        return {"groups": None, "rules_chart": None}
    has_means = groups["mean"].is_not_null().any()
    context = {
        "groups": groups,
        "has_range": has_range(groups),
        "MOST_PENALTY": MOST_PENALTY,
        "groups_chart": charts.of_groups(groups) if has_means else None,
        "differences": coverage.of_groups(found.dif) if found.dif else None,
        "rules_chart": None,
    }
    if has_means and found.sitting.counts[:, [Cell.OMITTED, Cell.NOT_REACHED, Cell.MULTIPLE]].any():
        by_rule = (groups_by_rule(found.sample, se=False) if by_rule is None else by_rule).filter(is_shown)
        context |= {
            "by_rule": by_rule.pivot("missing", index="group", values="mean"),
            "rules_chart": charts.of_rules(by_rule),
        }
    return context


def _environment(scale: ReportingScale) -> Environment:
    def formatted(pattern: str) -> Any:
        return lambda value: (
            "" if value is None or np.isnan(value) else format(value, pattern).replace("-", "\N{MINUS SIGN}")
        )

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    patterns = {
        "whole": ",.0f",
        "tenths": "z,.1f",
        "hundredths": "z.2f",
        "ability": f"z.{scale.decimals}f",
        "rough_ability": f"z.{scale.decimals - 1}f",
        "percent": ".0%",
        "fine_percent": ".1%",
    }
    environment.filters.update({name: formatted(pattern) for name, pattern in patterns.items()})
    environment.globals.update(
        Drawing=Drawing, FLAG_NAMES=FLAG_NAMES, SMALLEST_GROUP=SMALLEST_GROUP, inf=np.inf, scale=scale
    )
    return environment
