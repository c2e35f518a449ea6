"""The papers' experiments, each turned into a list of jobs."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from errband.bench import active
from errband.bench.datasets import Dataset
from errband.bench.families import (
    BASELINES,
    NEURAL_LINEAR,
    POSTER,
    POSTER_FAMILIES,
    VARIATIONAL,
    tuned,
)
from errband.bench.jobs import Job, Trial
from errband.bench.models import Model, parse_models
from errband.bench.paper import PAPER_MODELS, check_in_paper
from errband.bench.results import PAPER, active_rule, split_kind
from errband.bench.toy import make_toy
from errband.core.errors import ErrbandError, nearest_hint
from errband.core.progress import notice

_SLICED = tuple(name for name in NEURAL_LINEAR if Model(name).family != "map")
_TWO_LAYERS = tuple(name for name in NEURAL_LINEAR if name.endswith("-2"))
_TOY_MODELS = {"cubic-gap": tuned(_TWO_LAYERS), "cubic": POSTER}


def _as_named(model: Model) -> list[Model]:
    return [model]


def _tuned_and_untuned(model: Model) -> list[Model]:
    return [model.with_options(tune="false"), model.with_options(tune="true")]


def _with_and_without_slice(model: Model) -> list[Model]:
    if model.is_ours and not _slice_samples(model):
        raise ErrbandError(f"{model.name} does no slice sampling. Try {', '.join(_SLICED)}.")
    return [model.with_options(slice="false"), model.with_options(slice="true")]


def _toy_variants(model: Model) -> list[Model]:
    return _with_and_without_slice(model) if _slice_samples(model) else [model]


def _every_depth(model: Model) -> list[Model]:
    if not model.is_ours:
        return [model.with_options(depth=str(depth)) for depth in range(1, 5)]
    if model.family in BASELINES:
        raise ErrbandError(f"{model.name} has no depth to vary. Try pbp-1 or bp-1:tune=true.")
    return [replace(model, base=f"{model.family}-{depth}") for depth in range(1, 5)]


@dataclass(frozen=True)
class Study:
    """`variants` turns each model that is asked for into those that the study compares."""

    protocols: tuple[str, ...]
    models: tuple[str, ...]
    variants: Callable[[Model], list[Model]] = _as_named


STUDIES = {
    "standard": Study(("standard",), BASELINES),
    "gap": Study(("gap",), BASELINES),
    "tuning": Study(("standard", "gap"), NEURAL_LINEAR, _tuned_and_untuned),
    "slice-sampling": Study(("standard", "gap"), tuned(_SLICED), _with_and_without_slice),
    "ranks": Study(("standard",), (*tuned(NEURAL_LINEAR), *NEURAL_LINEAR, *VARIATIONAL)),
    "poster": Study(("standard",), POSTER),
    "depth": Study(("standard",), ("bp-1:tune=true", "pbp-1"), _every_depth),
    "active": Study(tuple(f"active-{rule}" for rule in active.USUAL_RULES), ("pbp-1",)),
    "toy": Study(("toy",), (), _toy_variants),
    "arena": Study(("arena",), ("default",)),
}


def find_study(name: str, rules: Sequence[str] = ()) -> Study:
    """The study of that name. `rules` narrows the active study to some ways of choosing rows."""
    if name not in STUDIES:
        hint = nearest_hint(name, STUDIES)
        raise ErrbandError(f"There is no study {name!r}.{hint} Choose from {', '.join(STUDIES)}.")
    if not rules:
        return STUDIES[name]
    if name != "active" or not set(rules) <= set(active.RULES):
        raise ErrbandError(f"--rules is for the active study: {', '.join(active.RULES)}.")
    return replace(STUDIES[name], protocols=tuple(f"active-{r}" for r in dict.fromkeys(rules)))


def under_paper_protocol(study: Study) -> Study:
    """The same study, tuned and scored as in Ober & Rasmussen. Their models replace baselines."""
    models = PAPER_MODELS if study.models == BASELINES else study.models
    if not {name.partition(":")[0] for name in models} & set(PAPER_MODELS):
        raise ErrbandError(
            "--protocol paper is for the studies standard, gap, tuning, slice-sampling and ranks."
        )
    return replace(study, protocols=tuple(PAPER + kind for kind in study.protocols), models=models)


def parse_splits(texts: Sequence[str]) -> frozenset[int] | None:
    """Read split numbers such as `0-4,7`. No text, or `all`, gives None."""
    if not texts or "all" in texts:
        return None
    splits: set[int] = set()
    for piece in ",".join(texts).split(","):
        span = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", piece.strip())
        if span is None or int(span[2] or span[1]) < int(span[1]):
            raise ErrbandError(f"Cannot read {piece!r} as splits. Write them like 0-4,7, from 0.")
        splits.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return frozenset(splits)


def make_jobs(
    study: Study,
    models: Sequence[Model],
    datasets: Sequence[Dataset],
    splits: Collection[int] | None = None,
    seed: int = 0,
) -> list[Job]:
    """The study's jobs, split by split, so that a run which is cut short is still balanced.

    With no `models`, the study takes its own. The toy study also brings its own data.
    """
    is_toy = study.protocols == ("toy",)
    if is_toy:
        datasets = [make_toy(name) for name in _TOY_MODELS]
    jobs = []
    for dataset in datasets:
        own = _TOY_MODELS[dataset.name] if is_toy else study.models
        named = models or parse_models(own)
        compared = dict.fromkeys(variant for model in named for variant in study.variants(model))
        for protocol in study.protocols:
            for model in compared if protocol.startswith(PAPER) else ():
                check_in_paper(model, dataset)
            fitted = {model: _published_setting(model, protocol, dataset) for model in compared}
            for trial in _trials(protocol, dataset, splits):
                jobs += [Job(trial, model, fitted[model], seed) for model in compared]
    if not jobs:
        raise ErrbandError("There is nothing to run: no data set has such a split.")
    return sorted(jobs, key=lambda job: job.trial.split)


def _trials(protocol: str, dataset: Dataset, wanted: Collection[int] | None) -> Iterator[Trial]:
    is_active, kind = bool(active_rule(protocol)), split_kind(protocol)
    count = active.REPEATS if is_active else dataset.split_count(kind)
    splits = [split for split in range(count) if wanted is None or split in wanted]
    if not splits:
        notice(f"{dataset.name} is left out: it has {count} {kind} splits, counted from 0.")
    for split in splits:
        rows = (
            active.active_test_rows(dataset, split) if is_active else dataset.test_rows(kind, split)
        )
        yield Trial(protocol, dataset, split, count, rows)


def _published_setting(model: Model, protocol: str, dataset: Dataset) -> Model:
    """Fill in what the papers set for one experiment, unless the model's name sets it."""
    settings = {}
    if model.family in POSTER_FAMILIES:
        if active_rule(protocol):
            settings["width"] = "10"
        elif protocol == "toy" or dataset.name in ("protein", "year"):
            settings["width"] = "100"
    elif dataset.name == "cubic-gap" and (_slice_samples(model) or model.family == "map"):
        settings["validation_fraction"] = "0.5"
    return model.with_options(**(settings | dict(model.options)))


def _slice_samples(model: Model) -> bool:
    return f"{model.family}-1" in _SLICED
