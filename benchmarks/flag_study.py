"""How often the flags find a planted miskey, and how often they accuse a sound item."""

import argparse
from dataclasses import replace

import numpy as np

import nedelsky as nd

MODELS = ("nedelsky-slope", "nedelsky-full", "nominal")
N_ITEMS, N_PLANTED = 40, 3


def trial(n_persons: int, model: str, seed: int) -> tuple[int, int, int]:
    """The miskeys found with the right key, and the sound items called miskeyed or flagged at all."""
    data = nd.simulate(n_persons, N_ITEMS, seed=seed, model=model).responses
    rng, planted = np.random.default_rng(seed), data.items[:N_PLANTED]
    wrong = [replace(item, keys=(int(rng.choice(item.distractors)),)) for item in planted]
    items = nd.review(nd.fit(replace(data, items=(*wrong, *data.items[N_PLANTED:])), se=False)).items
    found = sum(items["likely_key"][at] == item.options[item.keys[0]] for at, item in enumerate(planted))
    flags = items["flags"][N_PLANTED:]
    return found, int(flags.str.contains("miskey").sum()), int((flags != "").sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=100)
    seeds = range(1000, 1000 + parser.parse_args().replications)
    print("| People | True model | Miskeys found | Sound, called miskeyed | Sound, with any flag |")
    print("|---|---|---|---|---|")
    for n_persons in (800, 40):
        for model in MODELS:
            found, accused, flagged = np.mean([trial(n_persons, model, seed) for seed in seeds], axis=0)
            shares = found / N_PLANTED, accused / (N_ITEMS - N_PLANTED), flagged / (N_ITEMS - N_PLANTED)
            print("| {} | `{}` | {:.1%} | {:.2%} | {:.1%} |".format(n_persons, model, *shares))


if __name__ == "__main__":
    main()
