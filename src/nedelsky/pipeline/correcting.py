"""The sheets under a request's `corrected_key`."""

from dataclasses import replace

from nedelsky.classical.corrections import corrected_test
from nedelsky.data import Responses, read
from nedelsky.data.reading.key import key_of_table
from nedelsky.data.reading.sources import read_table
from nedelsky.data.reading.subset import Test
from nedelsky.data.reading.topics import NO_TOPIC, with_listed_topics
from nedelsky.data.retesting import unread
from nedelsky.pipeline.request import Request
from nedelsky.readers import text_encoding
from nedelsky.text import fold, listed


def corrected_sheets(request: Request, data: Responses) -> Responses:
    """`data` is what the request's own key gives."""
    with text_encoding(request.reading.get("encoding")):
        table = read_table(request.corrected_key, "the corrections", ("item", "key"))
    test, entries = corrected_test(data, table), key_of_table(table).entries
    if topics := {fold(entry.name): entry.topic for entry in entries if entry.topic}:
        test = _with_topics(test, topics)
    if unread(data, test.items):
        data = read(request.responses, test, **request.all_reading)
    else:
        data = data.as_test(test.items, test.codes.credited)
    note = f"The key is corrected for item {listed([entry.name for entry in entries], 20)}."
    return replace(data, notes=(*data.notes, note))


def _with_topics(test: Test, topics: dict[str, str]) -> Test:
    """An empty cell leaves a topic as it was, so `NO_TOPIC` is how a correction takes one away."""

    def topic(name: str, earlier: str) -> str:
        return "" if (chosen := topics.get(fold(name), earlier)) == NO_TOPIC else chosen

    items, _ = with_listed_topics(test.items, [topic(item.name, item.topic) for item in test.items])
    spelling = {fold(item.topic): item.topic for item in items}
    default = NO_TOPIC if any(spelling) else ""
    credited = []
    for item in test.codes.credited:
        own = topic(item.name, item.topic) or default
        credited.append(item._replace(topic=spelling.get(fold(own), own)))
    return Test(tuple(items), replace(test.codes, credited=tuple(credited)))
