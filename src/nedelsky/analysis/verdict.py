"""The verdict on a test, as the page and the terminal both give it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nedelsky.analysis.coverage import Coverage
from nedelsky.analysis.sitting import Sitting
from nedelsky.classical.findings import ABOUT_THE_KEY, MINOR, Finding
from nedelsky.fitting.result import model_of, sheets_of
from nedelsky.text import counted, listed

ADEQUATE = 0.7
FEW_PERSONS = 100
DOUBTS = {"repeated_id": "had an id that another has too", "wrong_version": "may name the wrong version"}


class Verdict(NamedTuple):
    """What an examiner should know first.

    Attributes:
        tone: "good", "doubtful" or "bad". It is good only if nothing is unsettled.
        headline: One sentence.
        summary: A few more, on the reliability and the other findings.
        checked: What the checks covered.
        unsettled: What they could not tell.
    """

    tone: str
    headline: str
    summary: str
    checked: tuple[str, ...]
    unsettled: tuple[str, ...]


def verdict(sitting: Sitting, findings: Sequence[Finding], checks: Sequence[Coverage]) -> Verdict:
    """Sum up the reliability, the findings, and what the checks could and could not tell."""
    checked = [sentence for check in checks for sentence in check.checked]
    unsettled = [sentence for check in checks for sentence in check.unsettled]
    is_small = sitting.n_present < FEW_PERSONS
    if is_small and (interval := sitting.reliability_interval):
        unsettled.append(f"Reliability: it could be anywhere from {interval[0]:z.2f} to {interval[1]:z.2f}.")
    if not sitting.fit.converged:
        unsettled.append("The model did not converge, so treat abilities, curves and fit with caution.")

    flags = [finding.flag for finding in findings if finding.flag not in MINOR]
    # A pretest item's key changes nobody's score.
    pretest = {item.name for item in model_of(sitting.fit).test if item.status == "pretest"}
    of_keys = [each.flag for each in findings if each.flag in ABOUT_THE_KEY and each.items[0] not in pretest]
    wrong = of_keys.count("miskey") + of_keys.count("none_correct")
    doubtful = len(of_keys) - wrong
    doubts = list(_doubts_about_sheets(sitting))
    others = len(flags) - (wrong or doubtful)
    sentences = [_reliability(sitting)]
    if others:
        other = "other " * (others < len(flags))
        sentences.append(
            f"{counted(others, other + 'finding')} {'are' if others > 1 else 'is'} worth a look."
        )
    sentences += doubts
    if is_small:
        sentences.append(f"With {counted(sitting.n_present, 'candidate')}, only glaring faults can show.")

    tone, key = "doubtful", "key that counts" if pretest else "key"
    if wrong:
        tone, headline = "bad", f"Check the key of {counted(wrong, 'item')} before you release the scores."
    elif doubtful:
        headline = f"Have {counted(doubtful, 'item')} checked before you release the scores."
    elif doubts:
        headline = "Check the sheets before you release the scores."
    elif sitting.reliability is None or round(sitting.reliability, 2) < ADEQUATE:
        headline = "These scores are too imprecise for decisions about individuals."
    elif unsettled:
        headline = f"No wrong {key} was found, but the checks could not rule out every fault."
    elif others:
        headline = f"No {key} looks wrong, but some items need attention."
    else:
        tone, headline = "good", "The test is sound, and no key looks wrong."
    return Verdict(tone, headline, " ".join(sentences), tuple(checked), tuple(unsettled))


def _doubts_about_sheets(sitting: Sitting) -> Iterator[str]:
    """What reading could not settle. It names no candidate, since the page shows it."""
    if unkeyed := sheets_of(sitting.fit).unkeyed:
        yield f"The sheets have {listed(unkeyed)}, which the key lacks, so nobody earns points there."
    for flag, problem in DOUBTS.items():
        if n_sheets := sitting.n_flagged(flag):
            yield f"{counted(n_sheets, 'sheet')} {problem}: see {flag} in the flags of the scores."


def _reliability(sitting: Sitting) -> str:
    if sitting.reliability is None:
        return "Reliability is unknown: it takes two items, and scores that differ."
    if round(sitting.reliability, 2) >= 0:
        return f"Reliability is {sitting.grade} ({sitting.reliability:z.2f})."
    return (
        f"Reliability is negative ({sitting.reliability:.2f}): those who do well on one item tend to do "
        "badly on the others, so the total measures nothing. Look for wrong keys, items scored in "
        "reverse, or columns that are not items. With few candidates or items, chance can do this."
    )
