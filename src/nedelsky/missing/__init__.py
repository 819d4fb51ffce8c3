"""Rules for blank cells, by the names that users give."""

from nedelsky.missing.ignore import Ignore

RULES = {"ignore": Ignore}
DEFAULT_RULE = "ignore"
