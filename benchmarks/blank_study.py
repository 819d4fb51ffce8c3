"""How far each blank rule misses a known gap between two groups, under four reasons for blanks."""

import argparse

import numpy as np

import nedelsky as nd
from nedelsky.missing import DEFAULT_RULE, RULES

GAP = 0.3
TRUTHS = {
    "Only those who do not know omit": ("unsure", "nedelsky-slope"),
    "Anyone omits": ("anyone", "nedelsky-slope"),
    "Blanks at random": ("random", "nedelsky-slope"),
    "Out of time, nominal items": ("time", "nominal"),
}


def study(blanks: str, model: str, replications: int, of_other_rules: int) -> list[str]:
    errors: dict[str, list[float]] = {rule: [] for rule in RULES}
    shares, covered, converged = [], [], []
    for seed in range(replications):
        data = nd.simulate(20_000, 20, seed=seed, model=model, gap=GAP, blanks=blanks).responses
        shares.append((data.cells < 0).mean())
        for rule in RULES if seed < of_other_rules else [DEFAULT_RULE]:
            fit = nd.fit(data, missing=rule, se=rule == DEFAULT_RULE)
            assert fit.groups is not None
            errors[rule].append(fit.groups["mean"][1] - GAP)
            converged.append(fit.converged)
            if rule == DEFAULT_RULE:
                covered.append(abs(errors[rule][-1]) < 1.96 * fit.groups["mean_se"][1])
    means = [
        f"{np.mean(each):+.3f} ({np.std(each, ddof=1) / len(each) ** 0.5:.3f})" for each in errors.values()
    ]
    return [
        f"{np.mean(shares):.0%}",
        *means,
        f"{sum(covered)}/{len(covered)}",
        f"{sum(converged)}/{len(converged)}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=50, help="for the default rule")
    parser.add_argument("--other-rules", type=int, default=10, help="replications for the other rules")
    options = parser.parse_args()
    header = ["Truth", "Blank", *(f"`{rule}`" for rule in RULES), "Covered", "Converged"]
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for name, (blanks, model) in TRUTHS.items():
        cells = study(blanks, model, options.replications, options.other_rules)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
