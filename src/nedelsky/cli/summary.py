"""What a run tells the person at the terminal. The files hold everything; this is the part worth a look."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from pathlib import Path
from string import Formatter
from typing import Any

lazy import polars as pl

from nedelsky.cli import terminal
from nedelsky.cli.flags import as_flags
from nedelsky.text import counted
lazy import nedelsky as nd
lazy from nedelsky.analysis.sitting import Sitting
lazy from nedelsky.analysis.verdict import Verdict
lazy from nedelsky.arrays import Ints
lazy from nedelsky.classical.figures import counts_of_present
lazy from nedelsky.fitting.blank_range import has_range
lazy from nedelsky.fitting.result import internals, model_of, reporting_scale, sheets_of

MAX_ROWS = 50
MAX_NAMES = 10


def show_data(path: Path, data: nd.Responses) -> None:
    _show_read(path, data, data.counts(), counts_of_present(data))


def show_sitting(path: Path, analysis: nd.Analysis) -> None:
    """As `show_data`, for fitted sheets, which may be on a cluster."""
    of_present = analysis.review.sitting.counts
    if distributed := internals(analysis.fit).distributed:
        _show_read(path, distributed.outline, distributed.counts(), of_present)
    else:
        data = sheets_of(analysis.fit)
        _show_read(path, data, data.counts(), of_present)


def _show_read(path: Path, data: nd.Responses, of_all: Ints, of_present: Ints) -> None:
    people, items, blanks = data.describe(of_all).splitlines()
    n_present = of_present[0].sum()
    if n_absent := of_all[0].sum() - n_present:
        people += f": {n_present:,} sat the exam, and {n_absent:,} absent, with no answer at all"
        if n_present:
            blanks = data.describe(of_present).splitlines()[-1] + " among those who sat it"
    terminal.section(f"Read {path}", people, items, blanks)


def show_fit(fit: nd.Fit) -> None:
    outcome = "converged" if fit.converged else "NOT CONVERGED, so do not rely on these estimates"
    shown = reporting_scale(fit).figures(internals(fit).figures)
    figures = {name: value for name, value in shown.items() if value is not None}
    by_model = Counter(each.name for each in model_of(fit).measurement.models if each.outcome == "score")
    terminal.section(
        "Fit",
        f"Model {fit.model}, with the blank rule '{fit.missing}'.",
        *(
            f"Model {name} for {counted(count, 'item')} with several marks."
            for name, count in by_model.items()
        ),
        f"Log-likelihood {fit.loglik:,.2f}; {outcome}.",
        *scale_lines(fit),
        *(f"{_header(figures, name)}: {_estimate(figures, name)}" for name in _estimates(figures)),
    )


def scale_lines(fit: nd.Fit) -> list[str]:
    """What to say of the reporting scale, if there is one."""
    scale = reporting_scale(fit)
    return (
        [f"Abilities are on the scale {scale}. The model's other parameters stay in logits."] if scale else []
    )


def show_findings(findings: Sequence[nd.Finding]) -> None:
    lines = [f"{_some_of(each.items)} ({each.flag}): {each.problem} {each.advice}" for each in findings]
    if rest := lines[MAX_NAMES:]:
        lines[MAX_NAMES:] = [f"{len(rest):,} more are in the items' flags."]
    if lines:
        terminal.bullets("Flagged items, worst first", lines)


def show_passes(scores: pl.DataFrame) -> None:
    if "passed" in scores.columns:
        passed = scores["passed"]
        absent = f"; {passed.null_count():,} absent" * passed.has_nulls()
        terminal.section("Passed", f"{passed.sum():,} of {passed.count():,}{absent}")
    if "grade" in scores.columns:
        counts = scores.drop_nulls("grade").group_by("grade").agg(pl.len(), pl.col("percent").mean())
        ranked = counts.sort("percent", "grade", descending=True, nulls_last=True)
        terminal.section("Grades", *(f"{grade}: {count:,}" for grade, count, _ in ranked.rows()))


def show_statistics(sitting: Sitting) -> None:
    unit = " points" if sitting.unit == "points" else "%"
    lines = [
        "Mean {mean:z.2f}" + unit + ", median {median:z.2f}" + unit + ".",
        "SD {sd:.2f}" + unit + ".",
        "Cronbach's alpha {alpha:z.2f}.",
        "Standard error of measurement {sem:.2f}" + unit + ", from a reliability of {reliability:z.2f}.",
    ]
    if (near := sitting.borderline) is not None:
        lines.append(f"Within that of a boundary: {counted(near['id'].n_unique(), 'candidate')}.")
    show_figures("Statistics", lines, dict(sitting.statistics["statistic", "value"].rows()))


def show_equated(table: pl.DataFrame) -> None:
    rows = (
        [
            row["boundary"],
            f"{row['earlier_mark']:.4g}",
            *(_estimate(row, name) for name in ("theta", "equated_mark")),
            *(f"{row[f'{name}_mark']:g} ({row[f'{name}_share']:.0%})" for name in ("whole", "proposed")),
        ]
        for row in table.iter_rows(named=True)
    )
    header = ["boundary", "earlier", "theta (SE)", "equated (SE)", "whole", "proposed"]
    terminal.table("Equated marks, and the shares who reach them", header, rows)


def show_groups(groups: pl.DataFrame) -> None:
    """A range that is a point for every group is left out."""
    if not has_range(groups):
        show_estimates("Groups", groups.drop("mean_low", "mean_high", strict=False))
        return
    show_estimates("Groups", groups)
    terminal.bullets(
        "Range over blanks",
        [
            "No sheet shows what its blanks would have been. Each mean from mean_low to mean_high fits the "
            "sheets equally well, and sampling error comes on top of that."
        ],
    )


def show_copying(tables: Mapping[str, pl.DataFrame]) -> None:
    """The flagged pairs and the named one. The notes give the outcome in words."""
    counts = ("id", "other_id", "by", "n_compared", "n_same", "expected_same", "n_same_wrong")
    if "copying" in tables and (flagged := tables["copying"].filter("flagged")).height:
        show_estimates("Pairs flagged for copying", flagged.select(counts), MAX_NAMES)
    if "copying_pair" in tables:
        named = tables["copying_pair"]
        tails = pl.Series("p", [None if p is None else f"{p:.2g}" for p in named["p"]])
        show_estimates("The named pair", named.select(*counts, "omega", tails))


def show_verdict(verdict: Verdict) -> None:
    terminal.bullets("Verdict", [verdict.headline, verdict.summary])


def show_unsettled(verdict: Verdict) -> None:
    if verdict.unsettled:
        terminal.bullets("What the answers cannot tell", verdict.unsettled)


def show_figures(title: str, lines: Iterable[str], figures: Mapping[str, float | None]) -> None:
    """Those of the lines whose figures are all defined."""
    defined = {name: value for name, value in figures.items() if value is not None}
    shown = [
        line for line in lines if all(name in defined for _, name, _, _ in Formatter().parse(line) if name)
    ]
    if shown:
        terminal.section(title, *(line.format(**defined) for line in shown))


def show_flags(title: str, frame: pl.DataFrame, name_column: str) -> None:
    """One line for each flag, with the rows that carry it."""
    flagged = defaultdict(list)
    for name, flags in frame.filter(frame["flags"] != "").select(name_column, "flags").iter_rows():
        for flag in flags.split(";"):
            flagged[flag].append(str(name))
    if flagged:
        terminal.section(title, *(f"{flag}: {_some_of(names)}" for flag, names in flagged.items()))


def show_notes(notes: Sequence[str]) -> None:
    if notes:
        terminal.bullets("Notes", map(as_flags, notes))


def show_written(folder: Path, names: Iterable[str]) -> None:
    terminal.bullets(f"Wrote to {folder}", [", ".join(names)])


def show_estimates(title: str, frame: pl.DataFrame, most: int = MAX_ROWS) -> None:
    """Whatever columns the model has, each estimate with its standard error beside it."""
    if frame.height > most:
        title += f" (the first {most} of {frame.height:,})"
    frame = frame.drop(column.name for column in frame if column.is_null().all())
    columns = _estimates(frame.columns)
    terminal.table(
        title,
        [_header(frame.columns, name) for name in columns],
        ([_estimate(row, name) for name in columns] for row in frame.head(most).iter_rows(named=True)),
    )


def _estimates(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.endswith("_se")]


def _header(names: Container[str], name: str) -> str:
    return f"{name} (SE)" if f"{name}_se" in names else name


def _estimate(row: Mapping[str, Any], name: str) -> str:
    value, se = row[name], row.get(f"{name}_se")
    if name == "information" and value is not None and value < 0.1:
        return f"{value:.3g}"  # It falls with the square of a reporting scale's unit.
    return _cell(value) if se is None else f"{_cell(value)} ({_cell(se)})"


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        # Without priors an estimate can run away, and would widen its whole column.
        return f"{value:z.2f}" if abs(value) < 1e7 else f"{value:.0e}"
    return str(value)


def _some_of(names: Sequence[str]) -> str:
    rest = len(names) - MAX_NAMES
    return ", ".join(names[:MAX_NAMES]) + (f" and {rest:,} more" if rest > 0 else "")
