"""The methods that people use today, each set up with care, behind one small interface.

A peer takes training inputs, targets, test inputs and a seed. It returns the test rows' means and
standard deviations, or for MAPIE the ends of their 90% intervals.
"""

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def text_columns(x: pd.DataFrame) -> list[str]:
    return list(x.select_dtypes(exclude="number").columns)


def encode(x: pd.DataFrame, x_test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Impute and standardise the numbers, and give each level seen twice its own column."""
    text = text_columns(x)
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    levels = OneHotEncoder(
        handle_unknown="ignore", min_frequency=2, max_categories=50, sparse_output=False
    )
    encoder = ColumnTransformer([("levels", levels, text)], remainder=numbers)
    as_text = dict.fromkeys(text, str)
    return encoder.fit_transform(x.astype(as_text)), encoder.transform(x_test.astype(as_text))


def ridge(x, y, x_test, seed):
    from sklearn.linear_model import BayesianRidge

    x, x_test = encode(x, x_test)
    mean, sd = BayesianRidge().fit(x, (y - y.mean()) / y.std()).predict(x_test, return_std=True)
    return y.mean() + y.std() * mean, y.std() * sd


def gaussian_process(x, y, x_test, seed):
    """Matérn 5/2 with a length scale for each input (one for all, past 30) and learnt noise."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    x, x_test = encode(x, x_test)
    lengths = np.full(x.shape[1] if x.shape[1] <= 30 else 1, np.sqrt(x.shape[1]))
    kernel = ConstantKernel(1, (1e-2, 1e3)) * Matern(lengths, (1e-1, 1e3), nu=2.5)
    model = GaussianProcessRegressor(kernel + WhiteKernel(0.1, (1e-4, 2)), normalize_y=True)
    return model.fit(x, y).predict(x_test, return_std=True)


def ngboost(x, y, x_test, seed):
    """Stopped early on a fifth of the rows, without which it is far too sure on small tables.

    On a large one it takes long steps on a tenth of the rows, which is several times quicker.
    """
    from ngboost import NGBRegressor

    x, x_test = encode(x, x_test)
    x, x_held, y, y_held = train_test_split(x, y, test_size=0.2, random_state=seed)
    hurry = {"learning_rate": 0.1, "minibatch_frac": 0.1} if len(y) > 20_000 else {}
    model = NGBRegressor(verbose=False, random_state=seed, **hurry)
    model.fit(x, y, X_val=x_held, Y_val=y_held, early_stopping_rounds=30)
    dist = model.pred_dist(x_test, max_iter=model.best_val_loss_itr + 1)
    return dist.loc, dist.scale


def catboost(x, y, x_test, seed, threads=1):
    from catboost import CatBoostRegressor

    text = text_columns(x)
    x, x_test = (f.assign(**{c: f[c].fillna("").astype(str) for c in text}) for f in (x, x_test))
    x, x_held, z, z_held = train_test_split(
        x, (y - y.mean()) / y.std(), test_size=0.2, random_state=seed
    )
    model = CatBoostRegressor(
        loss_function="RMSEWithUncertainty",
        cat_features=text,
        early_stopping_rounds=50,
        random_seed=seed,
        thread_count=threads,
        verbose=False,
        allow_writing_files=False,
    )
    mean, variance = model.fit(x, z, eval_set=(x_held, z_held)).predict(x_test).T
    return y.mean() + y.std() * mean, y.std() * np.sqrt(variance)


def mapie(x, y, x_test, seed):
    """CV+ intervals round a random forest."""
    from mapie.regression import CrossConformalRegressor
    from sklearn.ensemble import RandomForestRegressor

    x, x_test = encode(x, x_test)
    forest = RandomForestRegressor(random_state=seed)
    model = CrossConformalRegressor(forest, confidence_level=0.9, cv=5, random_state=seed)
    ends = model.fit_conformalize(x, y).predict_interval(x_test)[1]
    return ends[:, 0, 0], ends[:, 1, 0]
