"""Where items' topics come from, and that they last."""

from dataclasses import replace

import polars as pl
import pytest

import nedelsky as nd
from nedelsky.classical.corrections import corrected_test

SHEET = pl.DataFrame({"id": ["a", "b", "c"], "q1": [*"ABC"], "q2": [*"BCA"], "q3": [*"CAB"], "q4": [*"ABC"]})
KEY = pl.DataFrame({"item": SHEET.columns[1:], "key": [*"ABCA"]})


def topics(data):
    return [item.topic for item in (*data.items, *data.codes.credited)]


@pytest.mark.parametrize(
    ("columns", "expected", "note"),
    [
        (
            {"TOPIC": ["Set theory", "set  theory", "Set theory", "y"]},
            [*["Set theory"] * 3, "y"],
            "count as one",
        ),
        ({"Content Area": [*"xxyy"]}, [*"xxyy"], "those of column Content Area"),
        ({"topic": [*"xxyy"], "domain": [*"uvuv"]}, [*"xxyy"], "ignored column domain"),
        ({"content_area": [*"xxyy"], "domain": [*"uvuv"]}, [""] * 4, "call it topic"),
        ({"domain": [*"xxxx"]}, [""] * 4, "ignored column domain"),
        ({"topic": ["x", "NA", "y", "NA"]}, ["x", "(no topic)", "y", "(no topic)"], "2 items: q2, q4"),
        ({"topic": ["x", "NA", "y", None]}, ["x", "NA", "y", "(no topic)"], "1 item: q4"),
    ],
)
def test_the_key_gives_the_topics(columns, expected, note):
    data = nd.Responses.from_frame(SHEET, KEY.hstack(pl.DataFrame(columns)))
    assert topics(data) == expected
    assert note in " ".join(data.notes)


def test_arrays_take_topics_in_order_or_by_name():
    for given in (["x", None, 2], {"i3": 2.0, "i1": "x"}):
        assert topics(nd.Responses.from_array([[0, 1, 2]], [0, 1, 2], topics=given)) == [
            "x",
            "(no topic)",
            "2",
        ]
    with pytest.raises(nd.InputError, match="each of the 3 items"):
        nd.Responses.from_array([[0, 1, 2]], [0, 1, 2], topics="xyz")


@pytest.mark.parametrize(("domains", "expected"), [("1122", [*"112"]), ("1112", [""] * 3)])
def test_itemans_domains_are_topics_if_they_differ(tmp_path, domains, expected):
    rows = zip(KEY["item"], KEY["key"], domains, "YYYN", strict=True)
    (path := tmp_path / "key.txt").write_text("".join("{}\t{}\t3\t{}\t{}\tM\n".format(*row) for row in rows))
    assert topics(nd.Responses.from_frame(SHEET, path)) == expected


def test_every_kind_of_item_keeps_its_topic_when_corrected_or_read_again():
    sheet = SHEET.with_columns(q2=pl.Series(["AB", "A", "C"]), q3=pl.Series([0, 2, 1]), q5=pl.col("q1"))
    key = pl.DataFrame(
        {
            "item": sheet.columns[1:],
            "key": ["A", "A+B", "scored", "ALL", "X"],
            "max_score": [None, None, 2, None, None],
            "topic": [*"wxyz", None],
        }
    )
    data = nd.Responses.from_frame(sheet, key)
    assert topics(data) == [*"wxyz"]
    assert "(no topic)" not in " ".join(data.notes)
    test = corrected_test(data, {"q1": "ALL", "q2": "A+C"})
    assert topics(test) == topics(nd.Responses.from_frame(sheet, test)) == [*"xywz"]


def test_versions_share_their_items_topics():
    sheet = pl.DataFrame({"version": [*"1122"], "q1": [*"ABBA"], "q2": [*"BAAB"]})
    key = pl.DataFrame({"version": [*"1122"], "item": ["q1", "q2"] * 2, "key": [*"ABBA"]})
    places = key.select("version", question="item", item=pl.Series(["i", "j", "j", "i"]))

    def read(given, **options):
        return topics(nd.Responses.from_frame(sheet, key.with_columns(topic=pl.Series(given)), **options))

    assert read([*"xyyx"]) == [*"xyyx"]
    assert read(["x", None, "y", None], version_map=places) == [*"xy"]
    with pytest.raises(nd.InputError, match="item j has the topic x in version 2 but y"):
        read([*"xyxy"], version_map=places)


def test_an_item_whose_topic_was_renamed_is_still_an_anchor():
    data = nd.simulate(300, 8, seed=2, topics=2).responses
    earlier = nd.fit(data, "rasch", "ignore", se=False)
    renamed = data.as_test(tuple(replace(item, topic=item.topic + "b") for item in data.items))
    fit = nd.fit(renamed, "rasch", "ignore", se=False, anchor=earlier)
    assert fit.anchors["status"].to_list() == ["anchor"] * 8
    assert fit.topic_correlations.select("topic", "other").rows() == [("T1b", "T2b")]
    assert earlier.topic_scores(renamed).equals(earlier.topic_scores())
