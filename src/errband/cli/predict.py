"""`errband predict`: each row of a table, followed by its prediction and interval."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from errband.cli.completion import FILE
from errband.cli.overwrites import force_option, protect_results
from errband.cli.table_options import reading_options
from errband.core.errors import ErrbandError
from errband.core.options import check_level
from errband.core.progress import notice, task

if TYPE_CHECKING:
    from errband.core.arrays import Floats
    from errband.distributions.predictive import Predictive


@click.command("predict")
@click.argument("model_file", type=FILE, metavar="MODEL")
@click.argument("table", type=FILE)
@click.option(
    "-o",
    "--output",
    type=FILE,
    metavar="OUT",
    help="A .csv, .tsv, .xlsx or .parquet file to write.",
)
@click.option("--level", default=0.9, show_default=True, help="The share that intervals hold.")
@click.option("--above", type=float, metavar="X", help="Add the chance of a value above X.")
@click.option("--below", type=float, metavar="X", help="Add the chance of a value below X.")
@force_option
@reading_options
def command(
    model_file: str,
    table: str,
    output: str | None,
    level: float,
    above: float | None,
    below: float | None,
    force: bool,
    reading: dict[str, Any],
) -> None:
    """Predict each row of TABLE, with an interval.

    The rows come out as they went in, followed by prediction, lower, upper, sd, noise_sd, model_sd
    and flags. Without -o they go to standard output as CSV. TABLE may be - for standard input.
    """
    _check_numbers(level, above, below)
    from errband.tables.output.writing import check_output, output_names, write_table
    from errband.tables.streaming import read_chunks

    check_output(output, [model_file, table])
    from errband.estimators.names import load

    model = load(model_file)
    added = ["prediction", "lower", "upper", "sd", "noise_sd", "model_sd", "flags"]
    added += ["p_above"] * (above is not None) + ["p_below"] * (below is not None)
    added += ["p_between"] * (above is not None and below is not None and above < below)
    flagged = 0
    with read_chunks(table, model.schema_, **reading) as stream:
        if not force:
            protect_results(output, model, stream.headers, stream.rows, stream.cells)

        def chunks() -> Iterator[list[Any]]:
            nonlocal flagged
            with task("Predicting", stream.rows) as advance:
                for chunk in stream.chunks:
                    dist, flags = model.predict_dist(chunk.table), model.flags(chunk.table)
                    flagged += sum(map(bool, flags))
                    spreads = [dist.std(), dist.noise_std(), dist.model_std()]
                    summary = [dist.mean(), *dist.interval(level), *spreads]
                    yield [*chunk.cells, *summary, flags, *_chances(dist, above, below)]
                    advance(len(dist))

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
