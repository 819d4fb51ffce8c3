"""The uncertainty of the fit that a regression holds fixed: its items, and the origin and unit of its scale.

The fit is the first of two steps. Each fitted person moves it, and through it the regression (Murphy and
Topel, 1985). Where the fitted sheets are not at hand, `approximate_first_step` takes its place.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from nedelsky.arrays import Bools, Floats
from nedelsky.data import Responses
from nedelsky.engine.arrow import Arrow
from nedelsky.engine.covariance import Dense
from nedelsky.engine.derivatives import STEP
from nedelsky.engine.information import information, outer_product_serves
from nedelsky.engine.layout import Layout
from nedelsky.engine.likelihood import Evaluation
from nedelsky.engine.patterns import PackedPatterns
from nedelsky.engine.priors import Prior
from nedelsky.engine.sandwich import Totals, gradient_totals
from nedelsky.fitting import uncertainty
from nedelsky.fitting.linking import Linking, count_answers
from nedelsky.fitting.marginal import MarginalModel
from nedelsky.fitting.result import Fit, internals, model_of
from nedelsky.fitting.settings import Settings
from nedelsky.fitting.survey import Survey
from nedelsky.inference.regression.sensitivity import coarser, scale_directions
from nedelsky.missing import RULES
from nedelsky.models.base import SCALE
from nedelsky.population import LOG_SD, MEAN

# Without the whole matrix: the most passes, and the share of a figure's squared error that may be left.
MOST_PASSES, UNSOLVED = 80, 1e-4


@dataclass(frozen=True, eq=False)
class FirstStep:
    """The likelihood of the fit itself, and its `evaluation` at the estimates."""

    settings: Settings
    survey: Survey
    marginal: MarginalModel
    patterns: PackedPatterns
    evaluation: Evaluation

    @classmethod
    def of(cls, fit: Fit, data: Responses, survey: Survey) -> FirstStep:
        """`data` are the fitted sheets."""
        model = model_of(fit)
        held: dict[str, Bools] = {}
        references: tuple[int, ...] = (0,)
        is_anchor = None
        if fit.anchors is not None:
            is_anchor = np.isin(
                [item.name for item in model.test], fit.anchors.filter(status="anchor")["item"]
            )
            for name in set(model.measurement.owned) & model.parameters.keys():
                held[name] = is_anchor.reshape(-1, *[1] * (model.parameters[name].ndim - 1))
            held[SCALE] = np.array(True)
        if survey.labels:
            references = Linking.of(count_answers(data, survey.labels), survey.sizes, is_anchor).references
        marginal = MarginalModel(
            model.measurement, RULES[fit.missing], data, model.parameters, held=held, references=references
        )
        patterns = marginal.patterns(survey.groups, survey.weights)
        return cls(
            internals(fit).settings,
            survey,
            marginal,
            patterns,
            Evaluation.of(marginal.table(coarser(model.grid)), patterns),
        )

    def effects(self, jacobian: Floats, layout: Layout) -> tuple[Totals, Floats]:
        """The fitted people's influence on some figures, and the variance that the priors leave in those.

        `jacobian` are the figures' derivatives in the parameters of `layout`. That may be other sheets'.
        """
        fitted_layout = self.marginal.layout
        right: Floats = np.zeros((fitted_layout.size, len(jacobian)))
        for name, at in fitted_layout.positions.items():
            if (other_at := layout.positions[name]).shape == at.shape:
                shared = (at >= 0) & (other_at >= 0)
                right[at[shared]] = jacobian.T[other_at[shared]]
        right *= fitted_layout.free[:, None]
        through_scale, right = self._split_off_scale(right)
        is_small = len(self.marginal.sparsity.free) <= uncertainty.DENSE_LIMIT
        steps = self._solved_whole(right) if is_small else self._solved_in_subspace(right)
        of_priors = (steps * (self._precision @ steps)).sum(0)
        steps += through_scale
        # The people's gradients balance that of the priors, so their mean is not 0.
        totals = gradient_totals(
            self.evaluation, self.patterns, self.evaluation.gradient / self.survey.weights.sum()
        )
        return (lambda *people: totals(*people) @ steps), of_priors

    def _split_off_scale(self, right: Floats) -> tuple[Floats, Floats]:
        """How the reference group's gradients move the figures directly, and what is left of `right`.

        Whatever the items do, the scale is reset so that the gradients in that group's mean and log SD add up
        to 0. So those two equations settle the scale, and the items act only through what is left.
        """
        through_scale = np.zeros_like(right)
        if self.marginal.held:
            return through_scale, right
        layout = self.marginal.layout
        places = [layout.positions[name][self.marginal.references[0], 0] for name in (MEAN, LOG_SD)]
        rows = np.array([self._times_information(1.0 * (np.arange(layout.size) == at)) for at in places])
        directions = scale_directions(self.marginal)
        through_scale[places] = np.linalg.solve(directions @ rows.T, directions @ right)
        return through_scale, right - rows.T @ through_scale[places]

    @cached_property
    def _priors(self) -> list[Prior]:
        vague = Prior.independent(self.marginal.sparsity.free, 0.0, uncertainty.VAGUE)
        return [*self.marginal.priors(self.settings), vague]

    @cached_property
    def _precision(self) -> csr_array:
        """The precision matrix of all the priors."""
        shape = (self.marginal.layout.size,) * 2
        matrix = csr_array(shape)
        for index, block in (prior.blocks for prior in self._priors):
            entries, rows, columns = np.broadcast_arrays(block, index[:, :, None], index[:, None, :])
            matrix = matrix + csr_array((entries.ravel(), (rows.ravel(), columns.ravel())), shape)
        return matrix

    def _solved_whole(self, right: Floats) -> Floats:
        """Solve for `right` with the whole information matrix."""
        free, n_persons = self.marginal.sparsity.free, len(self.survey.weights)
        observed = not outer_product_serves(self.evaluation.table, n_persons, len(free))
        matrix = information(self.evaluation, self.patterns, observed)
        return Dense.inverting(matrix + self._precision.toarray(), free).solve(right)

    def _solved_in_subspace(self, right: Floats) -> Floats:
        """Solve for `right` by preconditioned conjugate directions, which all its columns share.

        Each direction costs a pass over the people, and is chosen for the column with the largest residual.
        """
        terms = [*self.evaluation.information, *(prior.blocks for prior in self._priors)]
        blocks = Arrow(self.marginal.sparsity, terms)
        solutions, residuals = np.zeros_like(right), right.copy()
        guesses = np.column_stack([blocks.solve(column) for column in right.T])
        sizes = (guesses * residuals).sum(0) + 1e-300
        directions, images = np.zeros((2, MOST_PASSES, len(right)))
        for number in range(MOST_PASSES):
            left = (guesses * residuals).sum(0) / sizes
            if left.max() < UNSOLVED:
                break
            direction = guesses[:, left.argmax()] - images @ guesses[:, left.argmax()] @ directions
            image = self._times_information(direction)
            if (curvature := direction @ image) <= 0:
                break
            directions[number], images[number] = direction / curvature**0.5, image / curvature**0.5
            along = directions[number] @ residuals
            solutions += np.outer(directions[number], along)
            residuals -= np.outer(images[number], along)
            guesses -= np.outer(blocks.solve(images[number]), along)
        return np.asarray(solutions + guesses)

    def _times_information(self, direction: Floats) -> Floats:
        """Minus the Hessian times `direction`, by a finite difference of gradients."""
        table, size = self.evaluation.table, STEP / np.abs(direction).max()
        moved = Evaluation.of(table.at(table.x + size * direction), self.patterns)
        product = (self.evaluation.gradient - moved.gradient) / size + self._precision @ direction
        return np.asarray(product * self.marginal.layout.free)
