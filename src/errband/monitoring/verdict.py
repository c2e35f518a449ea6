"""The verdict on a model in service, and what to do about it."""

from collections.abc import Mapping

import numpy as np

from errband.core.options import spelled
from errband.monitoring.movement import Movement
from errband.monitoring.result import Alarm, MonitorResult
from errband.monitoring.sequential import FEWEST_MISSES, MOST_MISSES, Evidence
from errband.report.numbers import rounded
from errband.scoring.segments import Segment
from errband.tables.names import listing

HOLDS, DRIFTED, UNKNOWN = "holds", "drifted", "unknown"
NARROW, WIDE = "too narrow", "too wide"
_FEWEST_ROWS, _LEAST_VOUCHED = 50, 0.75
_WEAK = 0.85
_NEAR_ALARM = np.log(10.0)  # evidence within this factor of the limit
_TOTAL_SDS, _TOTAL_SHARE = 4.0, 0.2  # sds of the total, and of one row's error

NO_OUTCOMES = "There are no new outcomes yet, so nothing shows whether the intervals hold."


def decide(
    overall: Segment, telling: float, evidence: Evidence, alarm: Alarm | None
) -> tuple[str, str]:
    """Return the verdict on one target's outcomes, which are worth `telling`, and its advice."""
    coverage = overall.coverage
    if alarm:
        return DRIFTED, _on_alarm(alarm)
    if coverage.count < _FEWEST_ROWS or coverage.low < _LEAST_VOUCHED < coverage.share:
        return UNKNOWN, "There is no alarm, but too few outcomes to vouch for the intervals yet."
    if telling < _FEWEST_ROWS:
        return UNKNOWN, "There is no alarm, but the outcomes are mostly limits, which tell little."
    in_range = coverage.high >= 1 - MOST_MISSES and coverage.low <= 1 - FEWEST_MISSES
    if not in_range or coverage.low < _LEAST_VOUCHED or _is_near(evidence):
        return UNKNOWN, (
            "The outcomes point to a change, but not yet beyond chance. Look again with more rows."
        )
    return HOLDS, "The intervals hold about 9 in 10 outcomes, as they claim." + _on_total(overall)


def worst_of(targets: Mapping[str, MonitorResult]) -> tuple[str, str]:
    """Return the verdict on several targets, and the advice of those that decide it."""
    verdict = next(
        v for v in (DRIFTED, UNKNOWN, HOLDS) if v in [t.verdict for t in targets.values()]
    )
    deciding = {name: each for name, each in targets.items() if each.verdict == verdict}
    return verdict, " ".join(f"For {name!r}: {each.advice}" for name, each in deciding.items())


def on_segments(segments: Mapping[str, Segment]) -> str:
    """Name the segments that a good average hides."""
    weak = [name for name, part in segments.items() if part.coverage.high < _WEAK]
    return f" Take care: they are too narrow for {listing(weak)}." if weak else ""


def on_inputs(movements: Mapping[str, Movement]) -> str:
    """Name the inputs that have moved."""
    moved = [name for name, movement in movements.items() if movement.moved]
    return (
        f" Inputs that have moved: {listing(moved)}." if moved else " No input has plainly moved."
    )


def _is_near(evidence: Evidence) -> bool:
    return bool(evidence.logs[-1] > evidence.limit - _NEAR_ALARM)


def _on_alarm(alarm: Alarm) -> str:
    start, end = (
        f"row {row:,}{f' ({time})' * bool(time)}"
        for row, time in ((alarm.start_row, alarm.start_time), (alarm.row, alarm.time))
    )
    repair = spelled("`errband update MODEL TABLE --recalibrate`", "`recalibrate`")
    risk = "Do not rely on them." if alarm.kind == NARROW else "They are safe to act on."
    return (
        f"The intervals are {alarm.kind}: from about {start} they hold {alarm.coverage:.0%}, and "
        f"the alarm came at {end}. {risk} Since the change, outcomes lie "
        f"{rounded(abs(alarm.mean_error))} {'above' if alarm.mean_error > 0 else 'below'} their "
        f"predictions on average. Give those rows to {repair}, or refit."
    )


def _on_total(overall: Segment) -> str:
    """A bias of half an sd leaves the coverage near 87%, yet it can ruin a budget."""
    sds = (overall.actual - overall.expected) / max(overall.sd, 1e-300)
    if abs(sds) < max(_TOTAL_SDS, _TOTAL_SHARE * np.sqrt(overall.coverage.count)):
        return ""
    side = "above" if sds > 0 else "below"
    return (
        f" But the total is {abs(sds):.0f} sds {side} what was expected: recalibrate if it matters."
    )
