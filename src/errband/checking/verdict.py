"""The verdict on a model, and what to do about it. The first rule that applies decides."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import starmap

from errband.checking.result import CheckResult, Claim
from errband.core.options import option
from errband.scoring.statistics import Coverage

NO_GAIN, NARROW, WIDE = "no better than the mean", "too narrow", "too wide"
TRUSTWORTHY, UNSURE = "trustworthy", "too few rows to tell"
MISSHAPEN, DRIFTING, KNOWN_BATCHES = "wrong shape", "drifting", "only for known batches"
_WORSE_IN_BATCHES = 1.25  # times the RMSE
_LEAST_COVERAGE, _MOST_COVERAGE = 0.88, 0.93
_TRUSTED = (0.80, 0.97)

ADVICE = {
    NO_GAIN: (
        "The predictions are not clearly closer than always guessing the mean, so do not choose "
        "between rows with them. Measure more rows, or add the inputs that drive the target."
    ),
    NARROW: (
        "The intervals miss more often than they claim, so the model is surer than it should be. "
        "Do not rely on them. Look for mistakes among the worst rows, and for a missing input."
    ),
    MISSHAPEN: (
        "Some of the model's chances are clearly untrue, so do not act on its tails, or on other "
        "levels than 90%. Use the default model, or recalibrate on fresh rows."
    ),
    DRIFTING: "The errors trend over time, so shuffled rows say nothing about later ones.",
    KNOWN_BATCHES: "The result holds for more rows of these batches, but not for a new batch.",
    WIDE: (
        "The intervals hold more results than they claim. They are safe to act on, but the "
        "predictions are better than they look."
    ),
    TRUSTWORTHY: (
        "For new rows like those tested, expect about 9 in 10 results inside their intervals."
    ),
    UNSURE: (
        "The predictions beat guessing the mean, but the intervals can be neither confirmed nor "
        "faulted yet. Treat them as a rough guide, and check again with more rows."
    ),
}


def decide(
    clear_gain: bool, coverage: Coverage, claims: Mapping[str, Claim], trend: str | None
) -> str:
    """Return the verdict of one test."""
    failed = {name: claim for name, claim in claims.items() if not claim.holds}
    if trend is not None:
        return DRIFTING
    if not clear_gain:
        return NO_GAIN
    if coverage.high < _LEAST_COVERAGE:
        return NARROW
    if coverage.low > _MOST_COVERAGE and all(starmap(_is_cautious, failed.items())):
        return WIDE
    if failed:
        return MISSHAPEN
    return TRUSTWORTHY if _TRUSTED[0] <= coverage.low and coverage.high <= _TRUSTED[1] else UNSURE


def with_batches(result: CheckResult, batches: CheckResult, name: str) -> CheckResult:
    """Add the test on whole batches, which can withdraw a verdict that invites trust."""
    worse = batches.rmse > _WORSE_IN_BATCHES * result.rmse
    worse |= batches.coverage_interval[1] < _LEAST_COVERAGE
    verdict, advice = result.verdict, result.advice
    if worse and verdict in (TRUSTWORTHY, WIDE, UNSURE):
        verdict, advice = KNOWN_BATCHES, ADVICE[KNOWN_BATCHES]
    if worse:
        advice += (
            f" For a new {name!r}, the RMSE is {batches.rmse:.3g} and the intervals hold "
            f"{batches.coverage:.0%}. To predict such rows, give {option('groups', name)}."
        )
    return replace(result, verdict=verdict, advice=advice, batches=batches)


def _is_cautious(name: str, claim: Claim) -> bool:
    """Say whether an interval holds too many rows, or a tail too few."""
    if name.startswith("inside"):
        return claim.found.share > claim.claimed
    return claim.found.share < claim.claimed < 0.5
