"""The steps of explaining one target, in order."""

from dataclasses import replace
from functools import partial

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.progress import Muted, reporting, task
from errband.core.random import stream
from errband.distributions.predictive import Predictive
from errband.estimators.base import BaseRegressor
from errband.estimators.effects import used_columns
from errband.explaining.basis import Basis
from errband.explaining.contributions import find_contributions
from errband.explaining.mixing import PREDICTION, WIDTH, Mixer
from errband.explaining.result import LEVEL, Explanation, Shares
from errband.explaining.rows import given_schema
from errband.explaining.screening import screened
from errband.explaining.shares import DRAWS, Sample, find_shares
from errband.explaining.ties import find_groups
from errband.tables.table import Table

_NAMED_MEMBERS = 5


def find_reasons(model: BaseRegressor, reference: Table, table: Table, seed: int) -> Explanation:
    """Explain the model, and the rows of `table`. Both tables are aligned by its schema."""
    rng = stream(seed, "explain")
    with task("Sharing out the variance"), reporting(Muted()):
        mixer, pooled = _grouped(model, reference, table, rng)
        basis = Basis(given_schema(model), reference, mixer.groups)
        sample = Sample.draw(mixer, basis, h := basis(reference), rng)
        surrogates = [sample.surrogate(basis, answer) for answer in (PREDICTION, WIDTH)]
        draws = _joint_draws(model, mixer, sample, seed)
        shares = find_shares(sample, surrogates[PREDICTION], h, draws, rng)
    with task("Explaining the rows", len(table)) as advance, reporting(Muted()):
        found = find_contributions(mixer, surrogates, table, stream(seed, "walks"), advance)
        dist, flags = model.predict_dist(table), model.flags(table)
    members = _named([[reference.names[at] for at in group] for group in mixer.groups], pooled)
    lower, upper = dist.interval(LEVEL)
    return Explanation(
        target=model.setup_.target.label,
        unit=model.setup_.target.unit,
        groups=tuple(members),
        members=members,
        remainder=list(members)[-1] if pooled else None,
        shares=Shares(dict(zip(members, shares, strict=True)), members),
        reference_rows=len(reference),
        baseline=float(found.baseline[PREDICTION]),
        width_baseline=float(found.baseline[WIDTH]),
        contributions=found.values[..., PREDICTION],
        width_contributions=found.values[..., WIDTH],
        contribution_error=float(found.error[PREDICTION]),
        inputs=table,
        prediction=_predictions(model, table, dist),
        lower=lower,
        upper=upper,
        noise_std=dist.noise_std(),
        model_std=dist.model_std(),
        flags=flags,
    )


def _respond(model: BaseRegressor, table: Table) -> Floats:
    dist = model.predict_dist(table)
    lower, upper = dist.interval(LEVEL)
    return np.c_[_predictions(model, table, dist), upper - lower]


def _predictions(model: BaseRegressor, table: Table, dist: Predictive) -> Floats:
    """A model that is fitted round another keeps that one's predictions, whatever its own mean."""
    return np.asarray(model.predict(table)) if getattr(model, "around", None) else dist.mean()


def _grouped(
    model: BaseRegressor, reference: Table, table: Table, rng: np.random.Generator
) -> tuple[Mixer, bool]:
    """Return the mixer, and whether its last group is a remainder of many."""
    schema = given_schema(model)
    used = used_columns(schema)
    tied = find_groups(reference, [schema.fields[at] for at in used])
    mixer = Mixer(
        reference, [[used[at] for at in group] for group in tied], partial(_respond, model)
    )
    groups, rest = screened(mixer, rng)
    # A column that was constant is no input, but another value in it widens the interval.
    changed = set(np.flatnonzero(schema.encode(table).outside.any(axis=0)).tolist()) - set(used)
    groups = sorted(groups + [[at] for at in changed])
    return replace(mixer, groups=groups + [rest] * bool(rest)), bool(rest)


def _joint_draws(model: BaseRegressor, mixer: Mixer, sample: Sample, seed: int) -> Floats | None:
    donors = sample.drawn
    rows = mixer.rows(donors.reshape(-1, len(mixer.groups)))
    try:
        return model.sample_function(rows, DRAWS, seed).reshape(DRAWS, *donors.shape[:-1])
    except ErrbandError:  # it has just predicted these rows, so it is a model without draws
        return None


def _named(groups: list[list[str]], pooled: bool) -> dict[str, tuple[str, ...]]:
    """Name each group, in a way that no other input is named."""
    named, inputs = {}, {name for members in groups for name in members}
    for members in groups:
        if len(members) == 1:
            name = members[0]
        elif pooled and members is groups[-1]:
            name = f"the other {len(members):,} inputs"
        elif len(members) > _NAMED_MEMBERS:
            name = f"{members[0]} + {members[1]} + {len(members) - 2:,} more"
        else:
            name = " + ".join(members)
        while len(members) > 1 and name in inputs:
            name = f"({name})"
        named[name] = tuple(members)
    return named
