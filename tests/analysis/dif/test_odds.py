"""Mantel-Haenszel odds ratios."""

import numpy as np
import pytest

from nedelsky.analysis.dif import DELTA, mantel_haenszel


def test_mantel_haenszel_agrees_with_r():
    # mantelhaen.test(UCBAdmissions)
    men = np.array([[512, 353, 120, 138, 53, 22], [313, 207, 205, 279, 138, 351]], float)
    women = np.array([[89, 17, 202, 131, 94, 24], [19, 8, 391, 244, 299, 317]], float)
    found = mantel_haenszel(men[:, None], women[:, None])
    interval = np.exp((found["delta"] + np.array([-1.959964, 0, 1.959964]) * found["delta_se"]) / DELTA)
    assert interval == pytest.approx([0.7719074, 0.9046968, 1.0603298], abs=1e-6)
    assert (found["chi_square"][0], found["p"][0]) == pytest.approx((1.4269, 0.2323), abs=1e-4)
