"""What a schema cannot say: that the parts of a saved model suit one another."""

from dataclasses import replace

import numpy as np
import polars as pl

from nedelsky import population
from nedelsky.data import Item, Responses
from nedelsky.data.items import MAX_OPTIONS
from nedelsky.data.reading.set_rules import RULES as SET_RULES
from nedelsky.fitting.fitted import FittedModel
from nedelsky.fitting.item_error import ABILITIES
from nedelsky.fitting.lineage import Lineage
from nedelsky.fitting.outcome import Calibration, Outcome
from nedelsky.fitting.topics.model import TopicModel, item_parameters, topic_names
from nedelsky.lanes import WIDTH
from nedelsky.missing import RULES
from nedelsky.text import listed


def check(outcome: Outcome, calibration: Calibration) -> None:
    """Raise a ValueError that names the first part that does not fit the rest."""
    model = calibration.model
    for item in model.test:
        _check_item(item)
    names = [item.name for item in model.test]
    options = [(item.name, label, credit == 1) for item in model.test for label, credit in _credits(item)]
    groups = () if outcome.groups is None else tuple(outcome.groups["group"])
    every_name = [*names, *(item.name for item in model.codes.credited)]
    _require(len(set(every_name)) == len(every_name), "two items have the same name")
    _require(calibration.item_estimates["item"].to_list() == names, "`item_estimates` is of other items")
    _require(outcome.options["item", "option", "is_key"].rows() == options, "`test` and `options` disagree")
    _require(groups == model.group_names, "`groups` and `group_names` disagree")
    _require(len(model.group_shares) == max(len(groups), 1), "`group_shares` is of other groups")
    _require(bool(np.isclose(model.group_shares.sum(), 1)), "`group_shares` does not add up to 1")
    _require(all(axis.low < axis.high for axis in model.grid.axes), "`grid` has no width")
    _require(all(max(section.items) < len(names) for section in model.sections), "`sections` has other items")
    if error := model.item_error:
        _require(
            error.inflation.shape == error.distortion.shape == ABILITIES.shape, "`item_error` is cut short"
        )
    _check_parameters(model)
    if calibration.lineage:
        check_lineage(calibration.lineage, model)
    if calibration.topics:
        _check_topics(calibration.topics.model, model)


def check_lineage(lineage: Lineage, model: FittedModel) -> None:
    _require(len(lineage.items) == len(model.test), "`lineage` is of other items")
    linked = {lineage.sitting, *(item.sitting for item in lineage.items)} - {lineage.scale}
    _require(linked <= lineage.links.keys(), "`lineage` lacks a sitting's link")


def _credits(item: Item) -> list[tuple[str, float]]:
    return list(zip(item.options, item.credit, strict=True))


def _check_item(item: Item) -> None:
    size = len(item.options)
    _require(len(set(item.options)) == size <= MAX_OPTIONS, f"item {item.name} has impossible options")
    _require(max(item.keys) < size and bool(item.distractors), f"item {item.name} has an impossible key")
    _require(item.n_options is None or item.scored, f"item {item.name} has n_options, but is not scored")
    if item.scored or item.scores or item.modelled_as:
        _check_levels(item)
    if sets := item.select_all:
        is_sound = item.scored and set() < set(sets.keys) <= set(sets.options) and sets.rule in SET_RULES
        _require(is_sound, f"item {item.name} has an impossible select-all key")


def _check_levels(item: Item) -> None:
    size, levels, pooled = len(item.options), item.levels, item.modelled_as
    is_ascending = levels[0] == 0 and bool((np.diff(levels) > 0).all())
    is_sound = item.scored and len(levels) == size and is_ascending and item.keys == (size - 1,)
    _require(is_sound, f"item {item.name} has impossible scores")
    if item.scores:
        labels = [float(label) for label in item.options]
        _require(labels == list(levels), f"item {item.name} has scores that are not its options")
    is_in_order = (
        len(pooled) in (0, size) and max(pooled, default=0) < size and list(pooled) == sorted(pooled)
    )
    _require(is_in_order, f"item {item.name} has impossibly pooled scores")


def _check_parameters(model: FittedModel) -> None:
    of_items = model.measurement.start(np.zeros_like(model.measurement.option_codes))
    known = {*of_items, *population.NAMES, *RULES[model.missing].parameter_names}
    unknown = sorted(model.parameters.keys() - known)
    _require(not unknown, f"the model has no parameter {listed(unknown) if unknown else ''}")
    for name, start in of_items.items():
        is_alike = name in model.parameters and np.array_equal(
            np.isnan(model.parameters[name]), np.isnan(start)
        )
        _require(is_alike, f"the parameter {name} does not suit the items")
    for name, start in population.start(len(model.group_shares), len(model.grid.axes)).items():
        is_alike = name in model.parameters and model.parameters[name].shape == start.shape
        _require(is_alike, f"the parameter {name} does not suit the groups")

    # Which parameters a rule for blanks needs depends on the others, so the surest check is to use them.
    cells = np.zeros((1, len(model.test)), np.int8)
    sheet = Responses(model.test, cells, pl.DataFrame({"id": ["1"]}), crossed=cells.astype(np.uint16))
    marginal = model.marginal(sheet)
    _require(all(factor.index.min() >= 0 for factor in marginal.factors), "some parameters are missing")
    with np.errstate(all="ignore"):
        parts = marginal.table(model.grid).parts
        _require(all(np.isfinite(part.prob).all() for part in parts), "some parameters are impossible")


def _check_topics(topics: TopicModel, model: FittedModel) -> None:
    size, covariance, axis = len(topic_names(model.test)), topics.covariance, topics.axis
    is_alike = topics.means.shape == (len(model.group_shares), size) and covariance.shape == (size, size)
    _require(is_alike, "`topics` does not suit the items' topics and the groups")
    is_symmetric = np.allclose(covariance, covariance.T) and bool((np.diag(covariance) > 0).all())
    _require(
        is_symmetric and np.linalg.eigvalsh(covariance)[0] > -1e-9, "the topics' covariance is impossible"
    )
    _require(axis.low < axis.high and not axis.size % WIDTH, "the topics' nodes are impossible")
    _require(topics.parameters.keys() == item_parameters(model).keys(), "the topics lack some parameters")
    _check_parameters(replace(model, parameters=model.parameters | topics.parameters))


def _require(is_sound: bool, fault: str) -> None:
    if not is_sound:
        raise ValueError(fault)
