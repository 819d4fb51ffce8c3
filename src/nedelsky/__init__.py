"""Analyse multiple-choice tests from raw answer sheets.

>>> import nedelsky as nd
>>> fit = nd.fit(nd.simulate(500, 20, seed=1).responses)
>>> fit.scores().columns
['id', 'n_correct', 'theta', 'theta_se', 'theta_inferred', 'theta_inferred_se', 'loglik', 'flags']
"""

import lazy_loader

# The names are those of __init__.pyi. Each is imported when first used, so that the command line starts
# without the numerical libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
