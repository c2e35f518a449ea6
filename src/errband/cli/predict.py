"""`errband predict`: each row of a table, followed by its prediction and interval."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from errband.cli.completion import FILE
from errband.cli.overwrites import force_option, protect_results
from errband.cli.table_options import output_option, reading_options
from errband.core.errors import ErrbandError
from errband.core.options import check_level
from errband.core.progress import notice, task

if TYPE_CHECKING:
    from errband.core.arrays import Floats
    from errband.distributions.predictive import Predictive


@click.command("predict")
@click.argument("model_file", type=FILE, metavar="MODEL")
@click.argument("table", type=FILE)
@output_option
@click.option("--level", default=0.9, show_default=True, help="The share that intervals hold.")
@click.option("--above", type=float, metavar="X", help="Add the chance of a value above X.")
@click.option("--below", type=float, metavar="X", help="Add the chance of a value below X.")
@click.option(
    "--require",
    metavar="TARGET>=X",
    multiple=True,
    help="Add the chance of meeting all such requirements at once. Repeatable.",
)
@force_option
@reading_options
def command(
    model_file: str,
    table: str,
    output: str | None,
    level: float,
    above: float | None,
    below: float | None,
    require: tuple[str, ...],
    force: bool,
    reading: dict[str, Any],
) -> None:
    """Predict each row of TABLE, with an interval.

    The rows come out as they went in, followed by prediction, lower, upper, sd, noise_sd, model_sd
    and flags. With several targets, all but flags start with a target's name. Without -o they go to
    standard output as CSV. TABLE may be - for standard input.
    """
    _check_numbers(level, above, below)
    from errband.tables.output.writing import check_output, output_names, write_table
    from errband.tables.streaming import read_chunks

    check_output(output, [model_file, table])
    from errband.estimators.access import input_table, point_predictions
    from errband.estimators.names import load
    from errband.estimators.requirements import read_requirements
    from errband.estimators.several import by_target, predict_joint

    model = load(model_file)
    setups = [member.setup_ for member in by_target(model).values()]
    ranges = read_requirements(require, [setup.target for setup in setups])
    added = _added_names(model.target_names_, above, below) + ["p_required"] * bool(ranges)
    around = model.get_params().get("around") is not None
    added += ["mean"] * around
    sd_columns = [name for each in setups if (name := each.qualifier_names.get("y_sd"))]
    flagged = 0
    with read_chunks(table, model.schema_, optional=sd_columns, **reading) as stream:
        if not force:
            protect_results(output, model, stream.headers, stream.rows, stream.cells)

        def chunks() -> Iterator[list[Any]]:
            nonlocal flagged
            with task("Predicting", stream.rows) as advance:
                for chunk in stream.chunks:
                    joint, flags = predict_joint(model, chunk.table), model.flags(chunk.table)
                    flagged += sum(map(bool, flags))
                    dists = joint.margins.values()
                    summaries = [part for dist in dists for part in _summary(dist, level)]
                    chances = [part for dist in dists for part in _chances(dist, above, below)]
                    chances += [joint.chance_within(ranges)] if ranges else []
                    means = summaries[:1] if around else []
                    if around:
                        inputs = input_table(model, chunk.table)
                        summaries[0] = point_predictions(model, inputs, summaries[0])
                    yield [*chunk.cells, *summaries, flags, *chances, *means]
                    advance(len(joint))

        write_table(
            output,
            stream.headers + output_names(stream.headers, added),
            chunks(),
            rows=stream.rows,
            preview=stream.cells,
            decimal_comma=stream.decimal_comma,
            roles=model.schema_.roles_of(stream.headers),
        )
    if flagged:
        notice(
            f"{flagged:,} of {stream.rows:,} rows are unlike the training rows: see their flags."
        )


def _check_numbers(level: float, above: float | None, below: float | None) -> None:
    check_level(level)
    if not all(limit is None or math.isfinite(limit) for limit in (above, below)):
        raise ErrbandError("--above and --below must be finite numbers.")


def _added_names(targets: tuple[str, ...], above: float | None, below: float | None) -> list[str]:
    from errband.tables.output.writing import target_columns

    summary = ["prediction", "lower", "upper", "sd", "noise_sd", "model_sd"]
    chances = ["p_above"] * (above is not None) + ["p_below"] * (below is not None)
    chances += ["p_between"] * (above is not None and below is not None and above < below)
    return [*target_columns(targets, summary), "flags", *target_columns(targets, chances)]


def _summary(dist: "Predictive", level: float) -> list["Floats"]:
    return [dist.mean(), *dist.interval(level), dist.std(), dist.noise_std(), dist.model_std()]


def _chances(dist: "Predictive", above: float | None, below: float | None) -> list["Floats"]:
    """Return P(y > above), P(y < below) and P(above < y < below), where they are asked for."""
    chances = []
    if above is not None:
        chances.append(1 - dist.cdf(above))
    if below is not None:
        # At a bound, the mass that lies exactly there is not below it.
        chances.append(dist.cdf(math.nextafter(below, -math.inf)))
    if above is not None and below is not None and above < below:
        chances.append((chances[0] + chances[1] - 1).clip(0, 1))
    return chances
