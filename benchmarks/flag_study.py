"""How often the flags find a planted typo in the key, and how often they accuse a sound item."""

import argparse
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

import nedelsky as nd
from nedelsky.classical.faults import faults
from nedelsky.classical.figures import Classical
from nedelsky.classical.findings import ABOUT_THE_KEY

MODELS = ("nedelsky-slope", "nedelsky-full", "nominal")
N_ITEMS, N_PLANTED, CLASS, POPULATION = 40, 3, 30, 2000
# Easy items are those that this share of the whole population gets right.
EASY = (0.77, 0.83)
EXAMS: dict[str, dict[str, Any]] = {
    "sat12": {"omitted": "8"},
    "psych101": {},
    "credential_form1": {},
    "irtoys_unscored": {},
    "swesat13_quant": {"omitted": "8", "multiple": "9"},
    "spm_ls": {},
}
# In the real exams, these keys are in doubt, so they count as neither sound nor planted.
DISPUTED = {"sat12": ("i32",), "psych101": ("i080", "i096")}
Source = Callable[[int], nd.Responses]


def simulated(seed: int, model: str, n_persons: int = POPULATION, n_options: int = 4) -> nd.Responses:
    return nd.simulate(n_persons, N_ITEMS, seed=seed, model=model, n_options=n_options).responses


def three_parameter(seed: int) -> nd.Responses:
    """Apart from the library's models: 2 to 5 options, guessing below chance, and very uneven distractors."""
    rng = np.random.default_rng(seed)
    sizes, slopes = rng.integers(2, 6, N_ITEMS), rng.lognormal(0, 0.35, N_ITEMS)
    knows = expit(slopes * (rng.normal(size=(POPULATION, 1)) - rng.normal(-0.3, 1.2, N_ITEMS)))
    right = rng.random(knows.shape) < knows + (1 - knows) * 0.8 / sizes
    wrong = [1 + rng.choice(size - 1, POPULATION, p=rng.dirichlet(np.ones(size - 1))) for size in sizes]
    return nd.Responses.from_array(np.where(right, 0, np.transpose(wrong)), [0] * N_ITEMS, sizes)


def trial(data: nd.Responses, planted: list[int], scored: str, rng: np.random.Generator) -> Counter[str]:
    """Mistype these items' keys. With `scored`, only the 0/1 marks are kept, under that kind of slip."""
    items = list(data.items)
    for number in planted:
        items[number] = replace(items[number], keys=(int(rng.choice(items[number].distractors)),))
    typed = replace(data, items=tuple(items))
    if scored:
        marks = typed.correct
        if scored == "reversed":
            marks[:, planted] = ~data.correct[:, planted]
        typed = nd.Responses.from_array(marks.astype(int))
    numbers = {item.name: number for number, item in enumerate(typed.items)}
    counts = Counter(planted=len(planted), sound=data.n_items - len(planted))
    for finding in faults(Classical.of(typed)):
        number = numbers[finding.items[0]]
        item = data.items[number]
        if number in planted:
            is_right = bool(scored) or finding.option == item.options[item.keys[0]]
            counts["found"] += finding.flag == "miskey" and is_right
        else:
            counts["accused"] += finding.flag == "miskey"
            counts["questioned"] += finding.flag in ABOUT_THE_KEY and finding.flag != "miskey"
    return counts


def study(source: Source, n_persons: int, easy: bool, seeds: range, scored: str = "") -> str:
    """Cut a class from each population, with typos in its easy items or in any."""
    counts: Counter[str] = Counter()
    for seed in seeds:
        population, rng = source(seed), np.random.default_rng(seed)
        shares = population.correct.mean(0)
        candidates = np.flatnonzero(((shares >= EASY[0]) & (shares <= EASY[1])) | (not easy))
        data = population.take(rng.permutation(population.n_persons)[:n_persons])
        counts.update(trial(data, rng.permutation(candidates)[:N_PLANTED].tolist(), scored, rng))
    found = (
        f"{counts['found'] / counts['planted']:.1%} of {counts['planted']}"
        if counts["planted"]
        else "none so easy"
    )
    return (
        f"{found} | {counts['accused'] / counts['sound']:.2%} | {counts['questioned'] / counts['sound']:.2%}"
    )


def real_exams(folder: Path) -> Iterator[tuple[str, nd.Responses]]:
    for name, options in EXAMS.items():
        data = nd.read(folder / name / "responses.csv", folder / name / "key.csv", **options)
        yield (
            name,
            data.as_test(tuple(item for item in data.items if item.name not in DISPUTED.get(name, ()))),
        )
    enem = folder / "enem19_math"
    data = nd.read(enem / "microdata.csv", version_map=enem / "ITENS_PROVA.csv")
    yield enem.name, data.take(data.present)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.replications)
    truths: dict[str, Source] = {f"`{model}`": partial(simulated, model=model) for model in MODELS}
    print("| People | Typos in | Answers from | Found | Sound, called miskeyed | Sound, to be checked |")
    print("|---|---|---|---|---|---|")
    for n_persons in (800, CLASS):
        for name, source in truths.items():
            print(f"| {n_persons} | Any item | {name} | {study(source, n_persons, False, seeds)} |")

    for size in (2, 3, 5):
        truths[f"`nedelsky-full`, {size} options"] = partial(simulated, model="nedelsky-full", n_options=size)
    truths["3PL, 2 to 5 options"] = three_parameter
    if shared := os.environ.get("NEDELSKY_SHARED"):
        for name, data in real_exams(Path(shared) / "data"):
            truths[name] = partial(lambda data, _: data, data)
    for name, source in truths.items():
        print(f"| {CLASS} | Easy items | {name} | {study(source, CLASS, True, seeds)} |")
    for slip in ("reversed", "wrong key"):
        for name in ("`nedelsky-full`", "3PL, 2 to 5 options", "sat12", "psych101"):
            if name in truths:
                row = study(truths[name], CLASS, True, seeds, slip)
                print(f"| {CLASS} | Easy 0/1 items, {slip} | {name} | {row} |")


if __name__ == "__main__":
    main()
