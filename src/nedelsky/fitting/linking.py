"""Which groups share a scale. Only common items can show whether a group is abler or its items easier."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nedelsky.arrays import Bools, Floats, Ints
from nedelsky.data import Responses
from nedelsky.data.matrix import CellMatrix
from nedelsky.fitting.groups import first_large_enough, group_numbers
from nedelsky.text import listed

# A link that is worth fewer answers than this leaves a gap unknown to within half an SD.
FEWEST_LINKING_ANSWERS = 20
# A conductance that stands for none, and whose reciprocal stands for a perfect link.
_LEAK = 1e-6


class Linking(NamedTuple):
    """The scales of a design.

    Attributes:
        references: For each set of linked groups, the one whose mean and SD are held. The first is that of
            the reported scale.
        unlinked: Whether each group is off the reported scale.
    """

    references: tuple[int, ...]
    unlinked: Bools

    @classmethod
    def of(cls, answers: Floats, sizes: Floats, anchors: Bools | None = None) -> Linking:
        """Divide the groups into sets that are linked.

        Args:
            answers: Groups by items: the number of answers.
            sizes: Each group's effective number of people.
            anchors: Which items have known parameters, and so set the reported scale.
        """
        if anchors is None:
            references = [first_large_enough(sizes)]
            reported = _linked_to(references[0], answers)
        else:
            reported = _linked_to(len(answers), np.vstack([answers, anchors / _LEAK]))[:-1]
            references = [first_large_enough(sizes * reported)]
        left = ~reported & answers.any(1)
        while left.any():
            references.append(int(np.flatnonzero(left)[first_large_enough(sizes[left])]))
            left &= ~_linked_to(references[-1], answers)
        return cls(tuple(references), ~reported)

    def notes(self, labels: Sequence[str], answers: Floats, *, anchored: bool) -> Iterator[str]:
        """Why the scale is not the first group's, and why some groups have no estimates."""
        scale = "the anchors" if anchored or not labels else f"group {labels[self.references[0]]}"
        if not anchored and self.references[0]:
            small = listed(labels[: self.references[0]])
            yield f"The scale is that of {scale}, because group {small} is too small to carry it."
        silent = ~answers.any(1)
        if names := np.compress(silent, labels).tolist() if labels else []:
            yield f"Nobody in group {listed(names)} answered an item, so it has no mean or SD."
        if names := np.compress(self.unlinked & ~silent, labels).tolist() if labels else []:
            yield (
                f"No mean or SD is given for group {listed(names)}: common items do not link it to {scale}, "
                "so abler people cannot be told from easier items. Its abilities and items are on a scale "
                "of their own. To compare the groups, give them some of the same items."
            )


def count_answers(data: Responses, labels: Sequence[str]) -> Floats:
    """Groups by items: the number of answers from people who have some weight."""
    groups, size = group_numbers(data, labels), len(labels) * data.n_items
    weights = data.persons.get_column("weight", default=None)
    is_counted = np.ones(data.n_persons, bool) if weights is None else weights.to_numpy() > 0

    def count(persons: slice, matrix: CellMatrix) -> Ints:
        places = groups[persons, None] * data.n_items + matrix.items
        return np.bincount(places[(matrix.answers >= 0) & is_counted[persons, None]], minlength=size)

    return np.reshape(sum(data.matrix.each_chunk(count, size)), (len(labels), -1)).astype(float)


def _linked_to(reference: int, answers: Floats) -> Bools:
    """Whether each group is linked to the reference, directly or through other groups.

    Take groups and items for the nodes of an electrical network, and each answer for a unit of conductance.
    The variance of a gap is then proportional to the resistance between the two groups.
    """
    totals = answers.sum(1)
    laplacian = np.diag(totals + _LEAK) - answers / answers.sum(0).clip(1) @ answers.T
    laplacian[reference, reference] += 1 / _LEAK
    conductances = 1 / np.linalg.inv(laplacian).diagonal()
    # A group with few answers in all is linked as well as it can be, and its standard error says the rest.
    needed = np.minimum(FEWEST_LINKING_ANSWERS, np.minimum(totals, totals[reference]) / 4)
    return np.asarray((conductances >= needed) & (totals > 0))
