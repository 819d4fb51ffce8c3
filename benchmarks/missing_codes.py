"""How simulated covariates are read, with and without a survey's code for a missing value.

Each column is drawn 200 times at each size. In a coded copy, 3% of the cells hold the code.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np

from nedelsky.arrays import Floats
from nedelsky.data.reading.sentinels import find_sentinels

SIZES, DRAWS, SHARE = (30, 300, 3000), 200, 0.03
rng = np.random.default_rng(0)
COLUMNS: dict[str, tuple[Callable[[int], Floats], float]] = {
    "0/1": (lambda n: rng.integers(0, 2, n) * 1.0, 9),
    "1-5": (lambda n: rng.binomial(4, 0.5, n) + 1.0, 9),
    "1-7": (lambda n: rng.binomial(6, 0.6, n) + 1.0, 9),
    "1-4": (lambda n: rng.integers(1, 5, n) * 1.0, -9),
    "0-10": (lambda n: rng.binomial(10, 0.55, n) * 1.0, 99),
    "stanine": (lambda n: rng.normal(5, 2, n).round().clip(1, 9), 99),
    "count": (lambda n: rng.negative_binomial(3, 0.6, n) * 1.0, 99),
    "child's age": (lambda n: rng.normal(7.5, 0.8, n).round(), 99),
    "adult's age": (lambda n: (18 + rng.gamma(4, 7, n)).round().clip(18, 104), 999),
    "percentage": (lambda n: (100 * rng.beta(6, 3, n)).round(), -99),
    "index": (lambda n: rng.normal(size=n).round(2), 9997),
    "income": (lambda n: rng.lognormal(3, 0.8, n).round(), 9999),
}


def outcome(numbers: Floats, codes: list[float]) -> str:
    sure, doubtful = find_sentinels(numbers)
    if set(sure) - set(codes):
        return "real value dropped"
    if doubtful:
        return "asks"
    return "right" if sure == codes else "code kept"


def main() -> None:
    totals: Counter[tuple[str, int, str]] = Counter()
    for name, (draw, code) in COLUMNS.items():
        for size in SIZES:
            counts: Counter[tuple[str, int, str]] = Counter()
            for _ in range(DRAWS):
                numbers = draw(size)
                counts["clean", size, outcome(numbers, [])] += 1
                numbers[: max(1, round(SHARE * size))] = code
                counts["coded", size, outcome(numbers, [code])] += 1
            print(name, size, {(kind, how): n for (kind, _, how), n in counts.items() if how != "right"})
            totals += counts
    for (kind, size, how), count in sorted(totals.items()):
        print(f"{kind}, {size} people, {how}: {count / (DRAWS * len(COLUMNS)):.2%}")


if __name__ == "__main__":
    main()
