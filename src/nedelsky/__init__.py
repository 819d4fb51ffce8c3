"""Analyse multiple-choice tests from raw answer sheets.

>>> import nedelsky as nd
>>> fit = nd.fit(nd.simulate(500, 20, seed=1).responses)
>>> fit.scores().columns
['id', 'n_correct', 'theta', 'theta_se', 'loglik', 'flags']
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nedelsky.analysis.blanks import BlankDiagnostics as BlankDiagnostics
    from nedelsky.analysis.blanks import blank_diagnostics as blank_diagnostics
    from nedelsky.analysis.bounds import KnowledgeBounds as KnowledgeBounds
    from nedelsky.analysis.bounds import knowledge_bounds as knowledge_bounds
    from nedelsky.analysis.checks.battery import Checks as Checks
    from nedelsky.analysis.checks.battery import check as check
    from nedelsky.analysis.checks.items import ItemFit as ItemFit
    from nedelsky.analysis.checks.items import item_fit as item_fit
    from nedelsky.analysis.checks.pairs import item_dependence as item_dependence
    from nedelsky.analysis.checks.persons import person_fit as person_fit
    from nedelsky.analysis.checks.ratios import option_ratios as option_ratios
    from nedelsky.analysis.checks.slopes import SlopeTests as SlopeTests
    from nedelsky.analysis.checks.slopes import slope_tests as slope_tests
    from nedelsky.analysis.compare import Comparison as Comparison
    from nedelsky.analysis.compare import compare as compare
    from nedelsky.analysis.credit import PartialCredit as PartialCredit
    from nedelsky.analysis.credit import partial_credit as partial_credit
    from nedelsky.analysis.expected import ExpectedScores as ExpectedScores
    from nedelsky.analysis.expected import expected_scores as expected_scores
    from nedelsky.analysis.information import Information as Information
    from nedelsky.analysis.information import information as information
    from nedelsky.analysis.knowledge import Knowledge as Knowledge
    from nedelsky.analysis.knowledge import knowledge as knowledge
    from nedelsky.analysis.number_correct import number_correct as number_correct
    from nedelsky.analysis.patterns import patterned_sheets as patterned_sheets
    from nedelsky.analysis.plausible import PlausibleValues as PlausibleValues
    from nedelsky.analysis.plausible import plausible_values as plausible_values
    from nedelsky.analysis.pooling import Pooled as Pooled
    from nedelsky.analysis.pooling import pool as pool
    from nedelsky.analysis.regression import Regression as Regression
    from nedelsky.analysis.regression import regress as regress
    from nedelsky.analysis.reliability import reliability as reliability
    from nedelsky.analysis.rules import groups_by_rule as groups_by_rule
    from nedelsky.data import Cell as Cell
    from nedelsky.data import Item as Item
    from nedelsky.data import Responses as Responses
    from nedelsky.data import read as read
    from nedelsky.errors import InputError as InputError
    from nedelsky.fitting.fit import fit as fit
    from nedelsky.fitting.result import Fit as Fit
    from nedelsky.fitting.result import load as load
    from nedelsky.simulation import Simulation as Simulation
    from nedelsky.simulation import simulate as simulate

# Each name is imported when first used, so that the command line starts without the numerical libraries.
_HOMES = {
    "analysis.blanks": ("BlankDiagnostics", "blank_diagnostics"),
    "analysis.bounds": ("KnowledgeBounds", "knowledge_bounds"),
    "analysis.checks.battery": ("Checks", "check"),
    "analysis.checks.items": ("ItemFit", "item_fit"),
    "analysis.checks.pairs": ("item_dependence",),
    "analysis.checks.persons": ("person_fit",),
    "analysis.checks.ratios": ("option_ratios",),
    "analysis.checks.slopes": ("SlopeTests", "slope_tests"),
    "analysis.compare": ("Comparison", "compare"),
    "analysis.credit": ("PartialCredit", "partial_credit"),
    "analysis.expected": ("ExpectedScores", "expected_scores"),
    "analysis.information": ("Information", "information"),
    "analysis.knowledge": ("Knowledge", "knowledge"),
    "analysis.number_correct": ("number_correct",),
    "analysis.patterns": ("patterned_sheets",),
    "analysis.plausible": ("PlausibleValues", "plausible_values"),
    "analysis.pooling": ("Pooled", "pool"),
    "analysis.regression": ("Regression", "regress"),
    "analysis.reliability": ("reliability",),
    "analysis.rules": ("groups_by_rule",),
    "data": ("Cell", "Item", "Responses", "read"),
    "errors": ("InputError",),
    "fitting.fit": ("fit",),
    "fitting.result": ("Fit", "load"),
    "simulation": ("Simulation", "simulate"),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> Any:
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
