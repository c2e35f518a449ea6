"""What `suggest` returns."""

from dataclasses import dataclass

from errband.core.arrays import Array, Floats, Ints
from errband.tables.table import Table


@dataclass(frozen=True, eq=False)
class Suggestions:
    """The rows that `suggest` chose, best first. Every array has one entry for each.

    Attributes
    ----------
    rows : Table
        The inputs.
    positions : array or None
        Where they stand among the candidates, from 0. None if they came from `vary`.
    prediction, lower, upper : array
        The mean, and the interval for a measurement. With several targets these and `model_sd` are
        (rows, targets), in the order of `model.target_names_`.
    model_sd : array
        The uncertainty that more data would reduce.
    score : array
        What the row adds to the batch: the expected gain in the one goal's units, in desirability,
        or in the share of the box round the front that is dominated. When exploring, it is the
        share of the candidates' model variance that the row removes.
    p_best : array or None
        The chance that its measurement meets the requirements and beats the best so far, or joins
        the front. None without a goal, or if no result is known to set the mark.
    flags : array of str
        What is unusual in the row, as in `errband predict`.
    p_required : array or None
        The chance that its measurement meets every requirement. None if there are none.
    p_success : array or None
        The chance that the run gives a result. None if no run has failed.
    why : array of str
        What the row was picked for.
    expected_gain : float or None
        The most that any one candidate is expected to add to the measured runs, in the units of
        `score`. Stop when it is not worth a run. None without a goal, or runs to gain on.
    best : Table or None
        The best measured run once noise is allowed for, or those on the front. After the inputs
        come each target's `measured` mean, and the `estimate`, `lower` and `upper` of its true
        value. None if no run is likely to meet the requirements under the conditions held fixed.
    summary : str
        Those two in words.

    Examples
    --------
    >>> import pandas as pd
    >>> from errband import make_model, suggest
    >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
    >>> model = make_model("ridge").fit(runs, "rate")
    >>> chosen = suggest(model, vary={"temp": (20, 80, 5)}, n=1, goal="maximize")
    >>> chosen.prediction.round(), chosen.flags.tolist()
    (array([7.]), ['out_of_range:temp'])
    """

    rows: Table
    positions: Ints | None
    prediction: Floats
    lower: Floats
    upper: Floats
    model_sd: Floats
    score: Floats
    p_best: Floats | None
    flags: Array
    p_required: Floats | None
    p_success: Floats | None
    why: Array
    expected_gain: float | None
    best: Table | None
    summary: str

    def __len__(self) -> int:
        return len(self.rows)
