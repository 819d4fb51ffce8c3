"""Analyse multiple-choice tests from raw answer sheets.

>>> import nedelsky as nd
>>> fit = nd.fit(nd.simulate(500, 20, seed=1).responses)
>>> fit.scores().columns[:6]
['id', 'n_correct', 'points', 'max_points', 'theta', 'theta_se']
"""

# Each name is imported when first used, so that the command line starts without the numerical libraries.
lazy from nedelsky import plot
lazy from nedelsky.analysis.blanks.bounds import KnowledgeBounds, knowledge_bounds
lazy from nedelsky.analysis.blanks.diagnostics import BlankDiagnostics, blank_diagnostics
lazy from nedelsky.analysis.blanks.knowledge import Knowledge, knowledge
lazy from nedelsky.analysis.blanks.patterns import patterned_sheets
lazy from nedelsky.analysis.checks.battery import Checks, check
lazy from nedelsky.analysis.checks.blanks import BlankFit, blank_fit
lazy from nedelsky.analysis.checks.items import ItemFit, item_fit
lazy from nedelsky.analysis.checks.mean_squares import MeanSquares, mean_squares
lazy from nedelsky.analysis.checks.pairs import item_dependence
lazy from nedelsky.analysis.checks.persons import person_fit
lazy from nedelsky.analysis.checks.ratios import option_ratios
lazy from nedelsky.analysis.checks.slopes import SlopeTests, slope_tests
lazy from nedelsky.analysis.compare import Comparison, compare
lazy from nedelsky.analysis.copying.screen import Copying, copying
lazy from nedelsky.analysis.credit import PartialCredit, partial_credit
lazy from nedelsky.analysis.dif import Dif, dif
lazy from nedelsky.analysis.populations.plausible import PlausibleValues, plausible_values
lazy from nedelsky.analysis.populations.pooling import Pooled, pool
lazy from nedelsky.analysis.populations.regression import Regression, regress
lazy from nedelsky.analysis.populations.results import SurveyResults, survey_results
lazy from nedelsky.analysis.populations.rules import groups_by_rule
lazy from nedelsky.analysis.precision.expected import ExpectedScores, expected_scores
lazy from nedelsky.analysis.precision.information import Information, information
lazy from nedelsky.analysis.precision.number_correct import number_correct
lazy from nedelsky.analysis.precision.reliability import reliability
lazy from nedelsky.analysis.precision.wright_map import wright_map
lazy from nedelsky.analysis.release.gradebook import Gradebook, gradebook
lazy from nedelsky.analysis.release.matching import ClassMatch, match_class
lazy from nedelsky.analysis.review import Review, review
lazy from nedelsky.analysis.standard.equating import Equating, equate
lazy from nedelsky.analysis.standard.methods import Standard
lazy from nedelsky.analysis.standard.setting import standard
lazy from nedelsky.analysis.topics.subscores import Subscores, subscores
lazy from nedelsky.classical.findings import Finding
lazy from nedelsky.classical.points import MarkScheme
lazy from nedelsky.classical.rescoring import rescore
lazy from nedelsky.data import Cell, Item, Responses, read
lazy from nedelsky.data.reading.options import answered
lazy from nedelsky.errors import AmbiguityError, Answer, InputError
lazy from nedelsky.fitting.bank import Bank, add_to_bank, load_bank
lazy from nedelsky.fitting.cluster import Partitions, scan
lazy from nedelsky.fitting.fit import fit
lazy from nedelsky.fitting.result import Fit, load
lazy from nedelsky.fitting.settings import Settings
lazy from nedelsky.pipeline.request import Request
lazy from nedelsky.pipeline.steps import Analysis, analyze
lazy from nedelsky.reporting.feedback import Feedback, feedback
lazy from nedelsky.reporting.page import Report, report
lazy from nedelsky.simulation import Simulation, simulate

__all__ = [
    "AmbiguityError",
    "Analysis",
    "Answer",
    "Bank",
    "BlankDiagnostics",
    "BlankFit",
    "Cell",
    "Checks",
    "ClassMatch",
    "Comparison",
    "Copying",
    "Dif",
    "Equating",
    "ExpectedScores",
    "Feedback",
    "Finding",
    "Fit",
    "Gradebook",
    "Information",
    "InputError",
    "Item",
    "ItemFit",
    "Knowledge",
    "KnowledgeBounds",
    "MarkScheme",
    "MeanSquares",
    "PartialCredit",
    "Partitions",
    "PlausibleValues",
    "Pooled",
    "Regression",
    "Report",
    "Request",
    "Responses",
    "Review",
    "Settings",
    "Simulation",
    "SlopeTests",
    "Standard",
    "Subscores",
    "SurveyResults",
    "add_to_bank",
    "analyze",
    "answered",
    "blank_diagnostics",
    "blank_fit",
    "check",
    "compare",
    "copying",
    "dif",
    "equate",
    "expected_scores",
    "feedback",
    "fit",
    "gradebook",
    "groups_by_rule",
    "information",
    "item_dependence",
    "item_fit",
    "knowledge",
    "knowledge_bounds",
    "load",
    "load_bank",
    "match_class",
    "mean_squares",
    "number_correct",
    "option_ratios",
    "partial_credit",
    "patterned_sheets",
    "person_fit",
    "plausible_values",
    "plot",
    "pool",
    "read",
    "regress",
    "reliability",
    "report",
    "rescore",
    "review",
    "scan",
    "simulate",
    "slope_tests",
    "standard",
    "subscores",
    "survey_results",
    "wright_map",
]
