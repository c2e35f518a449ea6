"""Show what repeated passes, and the order of a stream, do to PBP's error bars.

Each line is the mean over the first five standard splits. The model's standard deviation is given
as a share of the noise's.
"""

import warnings

import click
import numpy as np

from errband.bench.uci import read_split
from errband.core.errors import ErrbandWarning
from errband.estimators.pbp import PBPRegressor
from errband.evaluation.metrics import score_predictions

LINES = {
    "boston": ["shuffled stream", 10, 40, 400],
    "kin8nm": ["shuffled stream", 10, 40],
    "naval": ["shuffled stream", "stream in the file's order"],
}


def train(how: int | str, x: np.ndarray, y: np.ndarray, seed: int) -> PBPRegressor:
    """Fit with a number of passes, or take the rows as a stream."""
    if isinstance(how, int):
        return PBPRegressor(passes=how, calibrate=False, random_state=seed).fit(x, y)
    shuffled = how.startswith("shuffled")
    order = np.random.default_rng(seed).permutation(len(y)) if shuffled else slice(None)
    with warnings.catch_warnings(action="ignore", category=ErrbandWarning):
        return PBPRegressor(calibrate=False, random_state=seed).partial_fit(x[order], y[order])


@click.command(help=__doc__)
@click.option("--data-dir", help="The folder of UCI tables [default: ERRBAND_DATA, or download].")
def main(data_dir: str | None) -> None:
    click.echo("| table | passes | RMSE | log likelihood | 90% interval covers | model sd |")
    click.echo("|---|---|---|---|---|---|")
    for name, ways in LINES.items():
        splits = [read_split(name, "standard", split, data_dir) for split in range(5)]
        for how in ways:
            results = []
            for seed, (x, y, x_test, y_test) in enumerate(splits):
                dist = train(how, x, y, seed).predict_dist(x_test)
                scores = score_predictions(dist, y_test)
                share = np.mean(dist.model_std() / dist.noise_std())
                results.append(
                    [*(scores[k] for k in ("rmse", "log_likelihood", "coverage")), share]
                )
            cells = "{:.3g} | {:.2f} | {:.0%} | {:.2f}".format(*np.mean(results, axis=0))
            click.echo(f"| {name} | {how} | {cells} |")


if __name__ == "__main__":
    main()
