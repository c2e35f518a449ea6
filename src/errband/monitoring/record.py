"""Scoring one target's outcomes: overall, over time, by segment and against an incumbent."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.progress import Muted, reporting
from errband.core.random import stream
from errband.estimators.access import predict_rows
from errband.estimators.base import BaseRegressor
from errband.estimators.conversions import refuse_other_unit
from errband.monitoring.arrivals import Arrivals, Outcomes
from errband.monitoring.result import Alarm, Comparison, MonitorResult, Record
from errband.monitoring.sequential import Evidence, weigh_evidence
from errband.monitoring.verdict import HOLDS, NARROW, WIDE, decide, on_segments
from errband.scoring.predictions import Predictions
from errband.scoring.segments import Segment, find_segments, score_segments
from errband.scoring.statistics import clearly_smaller
from errband.tables.column import DATE, Column, spell

_MOST_PERIODS, _SHORTEST_PERIOD = 10, 30


def score_outcomes(
    model: BaseRegressor,
    arrivals: Arrivals,
    outcomes: Outcomes,
    incumbent: Floats | None,
    unscored: MonitorResult,
    tests: int,
) -> Record:
    """Add the outcomes' figures to the result of the inputs. There are `tests` targets in all."""
    rows, positions, clusters = outcomes.rows, outcomes.positions, outcomes.clusters
    with reporting(Muted()):  # the same cells again, so the same notices
        dist = predict_rows(model, rows)
    found = Predictions.of(dist, rows.observed, stream(0, "monitor"))
    refuse_other_unit(dist[found.exact], rows.y[found.exact], model.setup_.target.label)
    overall = Segment.of(found, clusters, np.arange(len(positions)))
    evidence = weigh_evidence(found.pit, found.inside, clusters, tests)
    alarm = _alarm(evidence, found, arrivals, outcomes)
    verdict, advice = decide(overall, found.telling, evidence, alarm)
    periods = _periods(times := arrivals.times.take(positions))
    segments = {} if arrivals.segments is None else find_segments(arrivals.segments.take(positions))
    by_segment = score_segments(segments, found, clusters)
    other = None if incumbent is None else incumbent[positions]
    result = replace(
        unscored,
        verdict=verdict,
        advice=advice + on_segments(by_segment) * (verdict == HOLDS),
        scored=len(positions),
        alarm=alarm,
        coverage=overall.coverage.share,
        coverage_interval=(overall.coverage.low, overall.coverage.high),
        rmse=overall.rmse,
        crps=found.average(found.crps),
        actual=overall.actual,
        expected=overall.expected,
        total_sd=overall.sd,
        periods=score_segments(periods, found, clusters),
        segments=by_segment,
        against=None if other is None else _compare(found, other, clusters, periods, segments),
    )
    return Record(result, found, evidence, times, other)


def _alarm(
    evidence: Evidence, found: Predictions, arrivals: Arrivals, outcomes: Outcomes
) -> Alarm | None:
    if evidence.alarm is None:
        return None
    end, start = outcomes.positions[[evidence.alarm, evidence.start]].tolist()
    since = Segment.of(found, outcomes.clusters, np.arange(evidence.start, len(found.pit)))
    return Alarm(
        NARROW if evidence.narrow else WIDE,
        row=int(arrivals.numbers[end]),
        time=arrivals.moment(end),
        start_row=int(arrivals.numbers[start]),
        start_time=arrivals.moment(start),
        coverage=since.coverage.share,
        mean_error=(since.actual - since.expected) / float(found.weight[evidence.start :].sum()),
    )


def _periods(times: Column) -> dict[str, Ints]:
    """Cut sorted times into stretches of about as many rows. Equal times stay together."""
    values, count = times.numbers, int(np.clip(len(times) // _SHORTEST_PERIOD, 1, _MOST_PERIODS))
    starts = np.unique(np.searchsorted(values, values[np.arange(count) * len(values) // count]))
    # Over weeks, the time of day would only lengthen the names.
    letters = 10 if times.kind == DATE and (np.diff(values[starts]) >= 2).all() else None
    periods = {}
    for rows in np.split(np.arange(len(values)), starts[1:]):
        ends = (spell(end, times.kind)[:letters] for end in values[rows[[0, -1]]].tolist())
        periods[" to ".join(dict.fromkeys(ends))] = rows
    return periods


def _compare(
    found: Predictions,
    incumbent: Floats,
    clusters: Ints,
    periods: Mapping[str, Ints],
    segments: Mapping[str, Ints],
) -> Comparison:
    """The winner has the clearly smaller squared error."""
    if not (usable := found.exact & ~np.isnan(incumbent)).any():
        raise ErrbandError(f"No row has an exact outcome and a prediction in {option('against')}.")
    both = np.flatnonzero(usable)
    ours, theirs = (np.abs(found.measured - each) for each in (found.mean, incumbent))
    size = max(ours[both].max(), theirs[both].max(), 1e-300)  # so that squares cannot overflow
    own, other = (found.weight[both] * (errors[both] / size) ** 2 for errors in (ours, theirs))
    wins, loses = (clearly_smaller(*pair, clusters[both]) for pair in ((own, other), (other, own)))

    def by_part(parts: Mapping[str, Ints]) -> dict[str, float]:
        kept = {name: rows[usable[rows]] for name, rows in parts.items()}
        return {name: found.rmse(incumbent, rows) for name, rows in kept.items() if len(rows)}

    return Comparison(
        rows=len(both),
        rmse=found.rmse(found.mean, both),
        incumbent_rmse=found.rmse(incumbent, both),
        mae=found.average(ours, both),
        incumbent_mae=found.average(theirs, both),
        winner="model" if wins else "incumbent" if loses else None,
        periods=by_part(periods),
        segments=by_part(segments),
    )
