"""Draws a chart with Matplotlib."""

from io import BytesIO

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from nedelsky.reporting.chart import INK, Chart, bar_width
from nedelsky.text import shortened

# Longer names would crowd out the plot.
LONGEST_TEXT = 48


class Plot(Figure):
    """A figure that a notebook shows without pyplot's global state."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png")
        return image.getvalue()


def figure(chart: Chart) -> Figure:
    plot = Plot(figsize=(6.4, max(4.0, 1.2 + 0.25 * len(chart.rows))), layout="constrained")
    axes, handles = plot.subplots(), {}
    for series in chart.series:
        x, y, colour = series.x, series.y, series.colour
        if series.kind == "bars":
            handles[series.label] = axes.bar(x, y, 0.86 * bar_width(series), color=colour)[0]
        elif series.kind == "dots":
            handles[series.label] = axes.errorbar(x, y, xerr=series.margin, fmt="o", ms=4, color=colour)[0]
        else:
            style, width = "--" if series.kind == "dashed" else "-", 2.5 if series.kind == "bold" else 1.5
            handles[series.label] = axes.plot(x, y, style, color=colour, linewidth=width)[0]
    if chart.rule:
        handles[chart.rule[1]] = axes.axvline(chart.rule[0], color=INK, linestyle=":")
    axes.set(title=_literal(chart.title), xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set(xlim=chart.x_limits, ylim=chart.y_limits)
    axes.spines[["top", "right"]].set_visible(False)
    if chart.columns:
        axes.set_xticks(range(len(chart.columns)), chart.columns)
    if chart.rows:
        axes.set_yticks(range(len(chart.rows)), map(_literal, chart.rows))
    elif chart.shares:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    if named := {_literal(label): handle for label, handle in handles.items() if label}:
        axes.legend(named.values(), named, frameon=False)
    return plot


def _literal(text: str) -> str:
    """Matplotlib takes what stands between dollar signs for mathematics."""
    return shortened(text, LONGEST_TEXT).replace("$", r"\$")
