"""Answer sheets from a file."""

import os
from pathlib import Path
from typing import Unpack

from nedelsky.data.reading.key_forms import Fitted, KeySource, read_key
from nedelsky.data.reading.layouts import LANDMARKS
from nedelsky.data.reading.options import ReadingOptions
from nedelsky.data.reading.sheet import interpret
from nedelsky.data.reading.subset import part_in
from nedelsky.data.responses import Responses
from nedelsky.errors import InputError
from nedelsky.forks import fork_safe
from nedelsky.readers import read_file, text_encoding


@fork_safe
def read(
    path: str | os.PathLike[str], key: KeySource | None = None, **options: Unpack[ReadingOptions]
) -> Responses:
    """Read answer sheets from text, a workbook, Parquet or SPSS, in any of the known layouts.

    Args:
        path: The file of responses.
        key: A file or frame with the columns `item,key`; a mapping from item to key; the keys in column
            order, such as "BDAC"; or a fit, which also brings its options, codes and versions. Without one,
            the file holds its own key, or every column that no option names is an item already scored 0/1.
        options: Codes and the roles of columns; see `ReadingOptions`.

    Returns:
        The sheets, with people in the file's order. Their `notes` list what was skipped or assumed.

    Raises:
        InputError: The input cannot be used, or could mean two things.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError("read takes a file's path. For a frame, use Responses.from_frame.")
    with text_encoding(options.get("encoding")):
        answer_key = read_key(key)
        table = read_file(
            Path(path),
            [*answer_key.names, options.get("id") or "id", *LANDMARKS],
            options.get("sheet"),
            may_ask=True,
        )
        try:
            fields = interpret(table, answer_key, options)
        except InputError:
            # Only now is it known that no layout supplies the items for which the table has no column.
            if not isinstance(key, Fitted) or (part := part_in(table, key, options)) is None:
                raise
            fields = interpret(table, read_key(part), options)
        return Responses(*fields)._compacted()
