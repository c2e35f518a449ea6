"""Effect curves for the inputs that matter most. The others of a group follow the one swept."""

from itertools import islice

from errband.core.random import stream
from errband.estimators.base import BaseRegressor
from errband.estimators.effects import Effect, trace_effect, trace_joint_effect
from errband.explaining.result import Explanation
from errband.tables.table import Table

_MOST_CURVES, _MOST_OF_A_GROUP = 9, 5
_LEAST_SHARE = 0.005


def trace_curves(
    model: BaseRegressor, reference: Table, found: Explanation, seed: int
) -> list[Effect]:
    """Trace the groups in the order of their total shares."""
    ranked = [name for name in found.shares.ranked() if name != found.remainder]
    shown = [name for name in ranked if found.shares[name].total >= _LEAST_SHARE] or ranked[:1]
    fields = {field.name: field for field in model.schema_.fields}
    swept = (
        (fields[name], [other for other in members if other != name])
        for members in (found.members[group] for group in shown)
        for name in members[:: -(-len(members) // _MOST_OF_A_GROUP)]
        if not reference.column(name).blank.all()
    )
    return [
        trace_joint_effect(model.predict_dist, reference, field, others, stream(seed, "effects"))
        if others
        else trace_effect(model.predict_dist, reference, field, stream(seed, "effects"))
        for field, others in islice(swept, _MOST_CURVES)
    ]
