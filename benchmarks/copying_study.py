"""How often the screen for copying flags an honest exam, how often it finds a copier, and what it costs.

The exams are simulated from a three-parameter logistic model with fixed shares for the distractors, which is
not the model that is fitted.
"""

import argparse
import resource
import time

import numpy as np
from scipy.special import expit

import nedelsky as nd
from nedelsky.arrays import Ints

TRUTHS = ("plain", "topics", "classes", "small class", "patterns", "blanks")
SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)
N_OPTIONS = 4
RING = 8


def honest_exam(truth: str, n_persons: int, n_items: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Everyone's choices, and the key."""
    shape, key = (n_persons, n_items), rng.integers(N_OPTIONS, size=n_items)
    theta = rng.normal(size=(n_persons, 1))
    if truth == "topics":  # Four, which correlate 0.5.
        theta = (theta + rng.normal(size=(n_persons, 4))[:, np.arange(n_items) % 4]) / np.sqrt(2)
    knows = rng.random(shape) < expit(rng.lognormal(0.2, 0.3, n_items) * (theta - rng.normal(size=n_items)))
    shares = rng.dirichlet(np.full(N_OPTIONS - 1, 2.0), n_items).cumsum(1)
    wrong = (key + 1 + (rng.random((*shape, 1)) > shares[:, :-1]).sum(2)) % N_OPTIONS
    choices = np.where(knows | (rng.random(shape) < 0.2), key, wrong)
    if truth in ("classes", "small class"):
        # Each class was taught a mistake on a fifth of the items, which its people make 60% of the time.
        classes = rng.integers(4 if truth == "classes" else 20, size=n_persons)
        taught = (rng.random((20, n_items)) < 0.2) & ((truth == "classes") | (np.arange(20) == 0))[:, None]
        mistakes = (key + rng.integers(1, N_OPTIONS, (20, n_items))) % N_OPTIONS
        choices = np.where(taught[classes] & (rng.random(shape) < 0.6), mistakes[classes], choices)
    is_late = np.arange(n_items) >= rng.integers(n_items // 2, n_items, (n_persons, 1))
    habit = rng.random((n_persons, 1))
    if truth == "patterns":
        choices = np.where((habit < 0.02) | ((habit < 0.1) & is_late), 2, choices)
        choices = np.where((habit > 0.95) & is_late, np.arange(n_items) % N_OPTIONS, choices)
        choices = np.where((abs(habit - 0.5) < 0.025) & ~knows, 2, choices)
    if truth == "blanks":
        choices[((habit < 0.3) & is_late) | (~knows & (rng.random(shape) < habit / 2))] = -1
    return choices, key


def fitted(choices: Ints, key: Ints, model: str, room: Ints | None = None) -> nd.Fit:
    data = nd.Responses.from_array(choices, key, N_OPTIONS, room=room)
    return nd.fit(data, model=model, missing="ignore", se=False)


def size(n_persons: int, n_items: int, model: str, exams: int, seed: int) -> None:
    for number, truth in enumerate(TRUTHS):
        rng = np.random.default_rng([seed, number])
        screens = (
            nd.copying(fitted(*honest_exam(truth, n_persons, n_items, rng), model)) for _ in range(exams)
        )
        print(
            f"{truth}: {sum(each.pairs['flagged'].any() for each in screens)} of {exams}",
            end="; ",
            flush=True,
        )
    print()


def power(n_persons: int, n_items: int, model: str, exams: int, seed: int) -> None:
    """Each exam has one pair for each share. Copiers, sources and the items copied are random."""
    rng, found = np.random.default_rng(seed), np.zeros(len(SHARES))
    for _ in range(exams):
        choices, key = honest_exam("plain", n_persons, n_items, rng)
        for number, share in enumerate(SHARES):
            copied = rng.permutation(n_items)[: round(share * n_items)]
            choices[2 * number + 1, copied] = choices[2 * number, copied]
        flagged = nd.copying(fitted(choices, key, model)).pairs.filter("flagged")["row", "other_row"].rows()
        found += [(2 * number + 1, 2 * number + 2) in flagged for number in range(len(SHARES))]
    print("; ".join(f"{share:.0%} copied: {n / exams:.0%}" for share, n in zip(SHARES, found, strict=True)))


def leaked_exam(share: float, n_persons: int, n_items: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The first `RING` people learnt a leaked key to this share of the items. It is wrong on 30% of them."""
    choices, key = honest_exam("plain", n_persons, n_items, rng)
    leak = (key + (rng.random(n_items) < 0.3) * rng.integers(1, N_OPTIONS, n_items)) % N_OPTIONS
    leaked = rng.permutation(n_items)[: round(share * n_items)]
    choices[:RING, leaked] = leak[leaked]
    return choices, key


def ring(n_persons: int, n_items: int, model: str, exams: int, seed: int) -> None:
    """The share of a ring's people who are flagged with another of them."""
    rng = np.random.default_rng(seed)
    for share in (0.6, 0.8):
        found = 0
        for _ in range(exams):
            pairs = nd.copying(fitted(*leaked_exam(share, n_persons, n_items, rng), model)).pairs
            rows = pairs.filter("flagged")["row", "other_row"].to_numpy()
            found += len(np.unique(rows[(rows <= RING).all(1)]))
        print(f"{share:.0%} leaked: {found / exams / RING:.0%}", end="; ", flush=True)
    print()


def cost(n_persons: int, n_items: int, model: str, exams: int, seed: int, room: Ints | None = None) -> None:
    fit = fitted(*honest_exam("plain", n_persons, n_items, np.random.default_rng(seed)), model, room)
    for _ in range(exams):
        start = time.process_time()
        sentence = nd.copying(fit).sentence
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{time.process_time() - start:.2f} s of CPU, peak {peak:.2f} GiB. {sentence}")


def rooms(n_persons: int, n_items: int, model: str, exams: int, seed: int) -> None:
    """The cost in rooms of 200."""
    cost(n_persons, n_items, model, exams, seed, np.arange(n_persons) // 200)


def main() -> None:
    studies = {study.__name__: study for study in (size, power, ring, cost, rooms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("shapes", nargs="+", help="People by items, such as 500x60.")
    parser.add_argument("--model", default="nedelsky-full")
    parser.add_argument("--exams", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    for shape in given.shapes:
        print(shape, end=": ")
        n_persons, n_items = map(int, shape.split("x"))
        studies[given.study](n_persons, n_items, given.model, given.exams, given.seed)


if __name__ == "__main__":
    main()
