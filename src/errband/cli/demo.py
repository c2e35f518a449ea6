"""`errband demo`: the main job on data that comes with scikit-learn, and a picture."""

import click

from errband.cli.completion import FILE
from errband.cli.overwrites import force_option, protect_from_output

_TRAINING_ROWS, _ROWS_SHOWN = 342, 8


@click.command("demo")
@click.option(
    "-o", "--output", type=FILE, metavar="PNG", default="errband-demo.png", show_default=True
)
@force_option
def command(output: str, force: bool) -> None:
    """Fit a bundled table, test on held-out rows, and draw it."""
    import numpy as np
    from sklearn.datasets import load_diabetes

    from errband.bench.toy import GRID, TEST_ROWS, make_toy
    from errband.cli.demo_plot import draw_demo
    from errband.cli.summary import figure
    from errband.core.files import atomic_write, check_writable
    from errband.core.progress import Muted, reporting
    from errband.core.random import stream
    from errband.estimators.default import ErrbandRegressor
    from errband.evaluation.metrics import score_predictions

    check_writable(output)
    if not force:
        protect_from_output(output)
    x, y = load_diabetes(return_X_y=True, scaled=False)
    train, test = np.split(stream(0, "demo").permutation(len(y)), [_TRAINING_ROWS])
    click.echo(
        f"Diabetes progression: learning from {len(train)} patients, testing on {len(test)}."
    )
    model = ErrbandRegressor(bounds=(0, None), random_state=0).fit(x[train], y[train])
    dist = model.predict_dist(x[test])
    click.echo("\n  measured  prediction    90% interval")
    for row in list(zip(y[test], dist.mean(), *dist.interval(0.9), strict=True))[:_ROWS_SHOWN]:
        click.echo("  {:8.0f}  {:10.0f}    {:4.0f} to {:4.0f}".format(*row))
    scores = score_predictions(dist, y[test])
    guess = float(np.sqrt(np.mean((y[test] - y[train].mean()) ** 2)))
    click.echo(
        f"\nOn the held-out rows, the typical error (RMSE) is {figure(scores['rmse'])}; always "
        f"guessing the mean gives {figure(guess)}.\n"
        f"The 90% intervals hold {scores['coverage']:.0%} of them."
    )

    toy = make_toy("cubic-gap")
    toy_x, toy_y = toy.x[:-TEST_ROWS], toy.y[:-TEST_ROWS]
    with reporting(Muted()):
        curve = ErrbandRegressor(random_state=0).fit(toy_x, toy_y).predict_dist(GRID[:, None])
    with atomic_write(output) as file:
        draw_demo(dist, y[test], GRID, curve, toy_x[:, 0], toy_y).savefig(
            file, format="png", dpi=110
        )
    click.echo(f"\nThe picture is in {output}. Next: errband fit YOUR.csv --target COLUMN")
