"""The verdict on 90% intervals, and what to do about it. The first rule that applies decides."""

from errband.checking.statistics import Coverage

NO_GAIN, NARROW, WIDE = "no better than the mean", "too narrow", "too wide"
TRUSTWORTHY, UNSURE = "trustworthy", "too few rows to tell"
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


def decide(clear_gain: bool, coverage: Coverage) -> str:
    """Return one of the five verdicts."""
    if not clear_gain:
        return NO_GAIN
    if coverage.high < _LEAST_COVERAGE:
        return NARROW
    if coverage.low > _MOST_COVERAGE:
        return WIDE
    return TRUSTWORTHY if _TRUSTED[0] <= coverage.low and coverage.high <= _TRUSTED[1] else UNSURE
