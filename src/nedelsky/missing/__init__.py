"""Rules for blank cells, by the names that users give."""

from nedelsky.missing.base import Rule
from nedelsky.missing.fixed import Fixed
from nedelsky.missing.impute import Impute
from nedelsky.missing.joint import Joint

RULES: dict[str, Rule] = {
    "model": Joint(delta=None, hunch=None),
    "longford": Joint(delta=-float("inf")),
    "independent": Joint(delta=0.0),
    "impute": Impute(),
    "naep": Fixed(omitted="chance", not_reached=None),
    "wrong": Fixed(omitted="wrong", not_reached="wrong"),
    "ignore": Fixed(omitted=None, not_reached=None),
}
DEFAULT_RULE = "model"
