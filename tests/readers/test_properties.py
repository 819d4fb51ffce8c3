"""Any sheet reads back as it was written, whatever the separator, encoding, quoting and line ends."""

import csv
import io
from typing import NamedTuple

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nedelsky as nd

ALPHABETS = ["ABCDE", "abcde", "12345"]
# Text that needs quotes, or that is more than one byte in some encodings. Windows-1252 has all of it.
IDS = st.text("abXY0123 ,;|\t\"'-éüñ€", min_size=1, max_size=8).map(str.strip).filter(bool)
HEADINGS = ["Q{}", "item {}", "Frage {} ü", "{}. Which, if any?", 'The "{}"', "a;b {}"]


class Sheet(NamedTuple):
    """`choices` are positions in `labels`, or None for a blank."""

    ids: list[str]
    names: list[str]
    labels: str
    choices: list[list[int | None]]

    @property
    def rows(self):
        cells = [["" if choice is None else self.labels[choice] for choice in row] for row in self.choices]
        return [["id", *self.names], *([name, *row] for name, row in zip(self.ids, cells, strict=True))]

    @property
    def key(self):
        return pl.DataFrame({"item": self.names}).with_columns(
            key=pl.lit(self.labels[0]), n_options=len(self.labels)
        )

    @property
    def cells(self):
        """A blank was omitted if the person answered a later item, and otherwise not reached."""

        def cell(row, at):
            if row[at] is not None:
                return row[at]
            return nd.Cell.OMITTED if any(later is not None for later in row[at:]) else nd.Cell.NOT_REACHED

        return [[cell(row, at) for at in range(len(row))] for row in self.choices]


@st.composite
def sheets(draw):
    labels = draw(st.sampled_from(ALPHABETS))[: draw(st.integers(2, 5))]
    heading, n_items = draw(st.sampled_from(HEADINGS)), draw(st.integers(1, 6))
    ids = draw(st.lists(IDS, min_size=1, max_size=8))
    row = st.lists(st.sampled_from([*range(len(labels)), None]), min_size=n_items, max_size=n_items)
    return Sheet(ids, [heading.format(n + 1) for n in range(n_items)], labels, [draw(row) for _ in ids])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sheets")


def assert_same(data, sheet):
    assert data.persons["id"].to_list() == sheet.ids
    assert [item.name for item in data.items] == sheet.names
    assert data.cells.tolist() == sheet.cells


@given(
    sheet=sheets(),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from([[], [[]], [["Final exam, June"], []]]),
    n_last_ends=st.integers(0, 3),
)
def test_a_text_file_reads_back(folder, sheet, separator, encoding, quoting, line_end, above, n_last_ends):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end).writerows(
        above + sheet.rows
    )
    path = folder / "sheet.csv"
    path.write_bytes((text.getvalue().removesuffix(line_end) + line_end * n_last_ends).encode(encoding))
    # Random letters need not show their code page.
    named = encoding if encoding == "cp1252" else None
    assert_same(nd.read(path, sheet.key, blank="unanswered", encoding=named), sheet)


@given(sheet=sheets(), kind=st.sampled_from(["frame", "parquet", "xlsx"]), order=st.randoms())
def test_a_table_reads_back_with_its_columns_in_any_order(folder, sheet, kind, order):
    header, *rows = sheet.rows
    frame = pl.DataFrame(rows, header, orient="row").select(order.sample(header, len(header)))
    if kind == "frame":
        data = nd.Responses.from_frame(frame, sheet.key, blank="unanswered")
    else:
        path = folder / f"sheet.{kind}"
        (frame.write_parquet if kind == "parquet" else frame.write_excel)(path)
        data = nd.read(path, sheet.key, blank="unanswered")
    assert_same(data, sheet)
