"""The library's messages name Python arguments, in backticks. This rewrites them as a command's flags."""

import ast
import re
import shlex
import sys
from collections.abc import Iterable, Mapping

# The arguments whose option has another name. Any other is known by its option's own.
OPTION_OF = {
    "anchor_items": "anchor_item",
    "covariates": "covariate",
    "ids": "id",
    "missing_codes": "missing_code",
}
# The options that take a word where the argument takes True or False.
WORD_FOR = {"se": {True: "auto", False: "none"}}
# The arguments that are a word given to another option.
SAID_AS: dict[str, tuple[str, object]] = {"equated": ("pass_mark", "equated")}

_options: set[str] = set()


def register(options: Iterable[str]) -> None:
    """Record a command's options, by their parameters' names. Only these are rewritten."""
    _options.update(options)


def as_flags(message: str) -> str:
    """The message as someone at a terminal needs it.

    >>> as_flags('Give `pass_mark`, say `blank="unanswered"` or drop `priors=False`; see `fit.items`.')
    'Give --pass-mark, say --blank unanswered or drop --no-priors; see `fit.items`.'
    """
    return re.sub(r"`([^`]+)`", _rewritten, message)


def command_line(words: Iterable[str]) -> str:
    """The words, quoted for the shells of this system."""
    if sys.platform != "win32":
        return shlex.join(words)
    # Double quotes suit both cmd and PowerShell. `list2cmdline` would leave & and ( bare.
    return " ".join(
        word if re.fullmatch(r"[\w%=:./\\+-]+", word) else '"' + word.replace('"', '""') + '"'
        for word in words
    )


def option_words(arguments: Mapping[str, object]) -> list[str]:
    """The options that say what these arguments do."""
    said = (SAID_AS.get(name, (name, value)) for name, value in arguments.items())
    return [word for name, value in said for word in _words(OPTION_OF.get(name, name), value)]


def _rewritten(match: re.Match[str]) -> str:
    try:
        arguments = _arguments(match[1])
    except SyntaxError, ValueError:
        return match[0]
    arguments = [SAID_AS.get(name, (name, value)) for name, value in arguments]
    options = [(OPTION_OF.get(name, name), value) for name, value in arguments]
    if not options or not all(option in _options for option, _ in options):
        return match[0]
    return command_line(word for option, value in options for word in _words(option, value))


def _arguments(text: str) -> list[tuple[str, object]]:
    """The names and values in `a` or `a=1, b="c"`. A bare name has the value None."""
    if text.isidentifier():
        return [(text, None)]
    match ast.parse(f"call({text})", mode="eval").body:
        case ast.Call(args=[], keywords=keywords):
            return [(each.arg or "", ast.literal_eval(each.value)) for each in keywords]
    return []


def _words(option: str, value: object) -> list[str]:
    name = option.replace("_", "-")
    match value:
        case bool() if option in WORD_FOR:
            return [f"--{name}", WORD_FOR[option][value]]
        case None | True:
            return [f"--{name}"]
        case False:
            return [f"--no-{name}"]
        case dict():
            settings = [f"{column}={'/'.join(map(str, codes)) or 'none'}" for column, codes in value.items()]
            return _words(option, settings)
        case list() | tuple():
            return [word for each in value for word in _words(option, each)]
    return [f"--{name}", str(value)]
