"""90% intervals round LightGBM, from many settings of MAPIE and crepes.

Each function takes the training inputs, their targets and the test inputs, and yields a setting's
name with its lower and upper ends.
"""

from contextlib import nullcontext, suppress
from itertools import product

import numpy as np
from crepes import ConformalPredictiveSystem, ConformalRegressor
from crepes.extras import DifficultyEstimator, binning
from lightgbm import LGBMRegressor
from mapie.conformity_scores import AbsoluteConformityScore, GammaConformityScore
from mapie.regression import (
    ConformalizedQuantileRegressor,
    CrossConformalRegressor,
    SplitConformalRegressor,
)
from sklearn.model_selection import KFold, cross_val_predict, train_test_split

LEVEL = 0.9
ROWS_A_BIN, MOST_BINS = 100, 20


def lightgbm(**options):
    return LGBMRegressor(n_jobs=1, verbose=-1, random_state=0, **options)


def mapie_settings(x, y, x_test):
    """Split, CV+ and quantile regression, with absolute, signed, relative and learnt scores."""
    x_fit, x_held, y_fit, y_held = train_test_split(x, y, test_size=0.25, random_state=0)
    scores = {"absolute": "absolute", "signed": AbsoluteConformityScore(sym=False)}
    scores["gamma"] = GammaConformityScore()
    folds = KFold(10, shuffle=True, random_state=0)
    fitted = lightgbm().fit(x_fit, y_fit)
    for name, score in (scores | {"normalised": "residual_normalized"}).items():
        with _unless_negative(name):
            model = SplitConformalRegressor(fitted, LEVEL, score).conformalize(x_held, y_held)
            yield f"split, {name}", _ends(model, x_test)
    for name, score in scores.items():
        with _unless_negative(name):
            model = CrossConformalRegressor(lightgbm(), LEVEL, score, cv=folds)
            yield f"CV+, {name}", _ends(model.fit_conformalize(x, y), x_test)
    model = ConformalizedQuantileRegressor(lightgbm(objective="quantile", alpha=0.5), LEVEL)
    yield "quantile", _ends(model.fit(x_fit, y_fit).conformalize(x_held, y_held), x_test)


def _unless_negative(score):
    """MAPIE refuses its gamma score if a target or a prediction is not positive."""
    return suppress(ValueError) if score == "gamma" else nullcontext()


def _ends(model, x):
    blocks = np.array_split(x, 1 + len(x) // 500)  # CV+ holds test rows × training rows
    return np.concatenate([model.predict_interval(block)[1][:, :, 0] for block in blocks]).T


def crepes_settings(x, y, x_test):
    """Regressors and predictive systems: plain, normalised and Mondrian, on two kinds of errors.

    The errors are those of a held-out quarter, or out-of-fold ones with a model of all the rows.
    """
    blind = cross_val_predict(lightgbm(), x, y, cv=KFold(10, shuffle=True, random_state=0))
    fit, held = train_test_split(np.arange(len(y)), test_size=0.25, random_state=0)
    part = lightgbm().fit(x[fit], y[fit])
    # Out of fold, the calibration rows also judge difficulty, so each leaves out itself.
    sources = {
        "split": (part, fit, held, part.predict(x[held])),
        "out of fold": (lightgbm().fit(x, y), np.arange(len(y)), None, blind),
    }
    for source, (model, known, rows, guesses) in sources.items():
        errors, predicted = (y if rows is None else y[rows]) - guesses, model.predict(x_test)
        difficulties = {"plain": (None, None)}
        targets = {"distances": {}, "targets": {"y": y[known]}}
        targets["errors"] = {"residuals": (y - blind)[known]}
        for name, given in targets.items():
            judge = DifficultyEstimator().fit(x[known], scaler=True, oob=rows is None, **given)
            difficulties[name] = judge.apply(None if rows is None else x[rows]), judge.apply(x_test)
        count = int(np.clip(len(errors) // ROWS_A_BIN, 2, MOST_BINS))
        kinds = {"regressor": ConformalRegressor, "system": ConformalPredictiveSystem}
        for kind, name, by in product(kinds, difficulties, ("", "prediction", "difficulty")):
            (own, new), bins, new_bins = difficulties[name], None, None
            if by == "difficulty" and own is None:
                continue
            if by:
                bins, edges = binning(guesses if by == "prediction" else own, count, seed=0)
                new_bins = binning(predicted if by == "prediction" else new, edges, seed=0)
            own, new = (None, None) if by == "difficulty" else (own, new)
            fitted = kinds[kind]().fit(errors, own, bins)
            ends = fitted.predict_int(predicted, new, new_bins, confidence=LEVEL).T
            yield f"{source}, {kind}, {name}{f', bins by {by}' * bool(by)}", ends
