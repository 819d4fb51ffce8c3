"""`report.html`: one page that needs no network, and names no candidate unless asked to."""

import os
import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from hashlib import sha256
from html import escape
from importlib.metadata import version
from importlib.resources import files

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from nedelsky import progress
from nedelsky.analysis.copying.screen import CAUTION, Copying
from nedelsky.analysis.review import Review, review
from nedelsky.analysis.standard.equating import Equating
from nedelsky.classical.findings import MINOR
from nedelsky.fitting.blank_range import MOST_PENALTY
from nedelsky.fitting.reporting_scale import ReportingScale
from nedelsky.fitting.result import Fit, internals, model_of, reporting_scale, sheets_of
from nedelsky.forks import fork_safe
from nedelsky.output import write_file
from nedelsky.reporting import charts
from nedelsky.reporting.blanks import RULE_MEANINGS, Rules, blank_shares, stopping_charts
from nedelsky.reporting.candidates import candidate_columns
from nedelsky.reporting.cards import Cards
from nedelsky.reporting.groups import SMALLEST_GROUP, Groups, named
from nedelsky.reporting.results import Results
from nedelsky.reporting.svg import Drawing
from nedelsky.reporting.topics import Topics
from nedelsky.reporting.wright import of_wright_map
from nedelsky.text import counted, decimal, in_full, percent, shortened, trimmed

# Beyond this, the page keeps the worst items.
MOST_CARDS = 300
# What fits in the margin of a printed page.
LONGEST_TITLE = 70
# The fit's notes that stand beside the equated marks, and not under the method.
ON_THE_LINK = re.compile(r"\banchor|^Estimated afresh")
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
    topics: pl.DataFrame | None = None,
    equating: Equating | None = None,
    copying: Copying | None = None,
    reword: Callable[[str], str] = str,
) -> Report:
    """The page for an examiner.

    Args:
        source: A fit that holds its sheets, or its review.
        title: The page's heading.
        scores: Individuals' results to list, such as `fit.scores()`. By default the page has none.
        by_rule: `groups_by_rule(fit)`, if it is at hand.
        topics: `subscores(fit).topics`, if it is at hand.
        equating: `equate(fit)`, to show the equated marks.
        copying: `copying(fit)`, to show the screen for copying. Its pairs are named only with `scores`.
        reword: Applied to each of the fit's notes. The commands use it to name flags in place of arguments.

    Returns:
        The page, whose `html` is its text and which can `save` itself.

    Example:
        >>> import nedelsky as nd
        >>> "The test is sound" in report(nd.fit(nd.simulate(500, 30, seed=1).responses)).html
        True
    """
    found = review(source) if isinstance(source, Fit) else source
    fit, test = found.fit, model_of(found.fit).test
    flagged = [name for finding in found.findings for name in finding.items]
    progress.report("Report", 0.0)
    numbers = {item.name: number for number, item in enumerate(test)}
    carded = sorted(numbers[name] for name in list(dict.fromkeys([*flagged, *numbers]))[:MOST_CARDS])
    groups, today = Groups.of(found), date.today()
    caveats = internals(fit).caveats
    on_link = [note for note in caveats if fit.anchors is not None and ON_THE_LINK.search(note)]
    columns = None if scores is None else candidate_columns(scores, reporting_scale(fit))
    script = "".join(
        files(__package__).joinpath(f"templates/{name}.js").read_text("utf-8") for name in ("page", "cards")
    )
    page = (
        _environment(reporting_scale(fit))
        .get_template("page.html")
        .render(
            title=title,
            running_title=_css_text(shortened(title, LONGEST_TITLE)),
            date=f"{today.day} {today:%B %Y}",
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
            caveats=[reword(note) for note in caveats if note not in on_link],
            link_notes=[reword(note) for note in (*(equating.notes if equating else ()), *on_link)],
            review=found,
            sitting=found.sitting,
            attention=[finding for finding in found.findings if finding.flag not in MINOR],
            minor=[finding for finding in found.findings if finding.flag in MINOR],
            results=Results(found.sitting),
            cards=Cards(found),
            carded={test[number].name: number for number in carded},
            information=charts.of_information(fit),
            wright_chart=of_wright_map(found.sample) if fit.model == "rasch" else None,
            columns=columns,
            candidates=list(zip(*(column.cells for column in columns or ()), strict=True)),
            equating=equating,
            copying=copying,
            copying_sentence=reword(copying.sentence) if copying else None,
            topics=Topics.of(fit, topics, groups),
            groups=groups,
            blanks=blank_shares(found),
            stopping=stopping_charts(found),
            rules=Rules.of(found, groups, by_rule),
        )
    )
    return Report(page)


def _css_text(text: str) -> str:
    """The inside of a CSS string. All but letters and digits are escaped, so it can end nothing."""
    return re.sub(r"[^A-Za-z0-9]", lambda found: f"\\{ord(found[0]):x} ", text)


def _environment(scale: ReportingScale) -> Environment:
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
        "tick": "z,.6g",
        "ability": f"z.{scale.decimals}f",
        "rough_ability": f"z.{scale.decimals - 1}f",
    }
    environment.filters.update({name: partial(decimal, pattern=each) for name, each in patterns.items()})
    environment.filters.update(
        percent=percent, trimmed=trimmed, in_full=in_full, named=named, counted=counted
    )
    environment.globals.update(
        Drawing=Drawing,
        FLAG_NAMES=FLAG_NAMES,
        RULE_MEANINGS=RULE_MEANINGS,
        SMALLEST_GROUP=SMALLEST_GROUP,
        MOST_PENALTY=MOST_PENALTY,
        CAUTION=CAUTION,
        inf=np.inf,
        scale=scale,
    )
    return environment
