"""A round's self-contained HTML page: the picks, the trade-off, and the progress so far."""

from errband.estimators.base import BaseRegressor
from errband.estimators.matching import aligned
from errband.report.images import inline_figure
from errband.report.numbers import rounded
from errband.report.page import page, paragraph
from errband.report.tabular import Row, Tabular
from errband.suggesting.aims import Aim
from errband.suggesting.report import plots
from errband.suggesting.report.plots import Intervals
from errband.suggesting.standing import BestRuns, Standing, describe_run, summarise
from errband.suggesting.suggestions import Suggestions

_MOST_RUNS = 100


def campaign_page(
    model: BaseRegressor, aim: Aim, chosen: Suggestions, standing: Standing | None, level: float
) -> str:
    """`standing` is None when exploring."""
    picks = _intervals(model, aim, chosen, standing)
    marks = f"The numbered picks have {100 * level:g}% intervals for one measurement."
    opening, sections = paragraph(_aim_in_words(aim)), []
    runs, best = (standing.rivals.runs, standing.best) if standing else (None, None)
    if standing:
        kind = "warning" if best and not best.met else ""
        opening += paragraph(" ".join(summarise(standing, listing=False).splitlines()), kind)
    if pairs := plots.traded_pairs(aim):
        caption = f"{marks} The best runs are drawn at their estimates, with noise allowed for."
        figure = plots.trade_off_plot(aim, pairs, picks, runs, best)
        sections.append(("The trade-off", inline_figure(figure, caption)))
    predicted = {name: each for name, each in picks.items() if name in model.target_names_}
    shading = " The shaded part misses a requirement." * bool(aim.required)
    intervals = inline_figure(plots.picks_plot(aim, predicted, best), marks + shading)
    sections.append(("The picks", _picks_table(model, chosen, picks).as_html() + intervals))
    if best:
        sections.append(("The best runs", _best_table(best, level).as_html()))
    if standing and runs and aim.goals:
        caption = "By the results as measured, in the order of the model's table."
        figure = plots.progress_plot(standing.choice.yardstick, runs)
        sections.append(("Progress", inline_figure(figure, caption)))
    return page("What to run next", opening, sections)


def _aim_in_words(aim: Aim) -> str:
    goals = (g.describe() + (f" (weight {g.weight:g})" if g.weight else "") for g in aim.goals)
    sought = "to learn about all the candidates" if aim.exploring else ", ".join(goals)
    limits = []
    for name, (low, high) in aim.required.items():
        ends = (("at least", low), ("at most", high))
        limits += [f"{name} {word} {end:g}" for word, end in ends if abs(end) < float("inf")]
    parts = {"Sought": sought, "Required": ", ".join(limits)}
    return " ".join(f"{label}: {text}." for label, text in parts.items() if text)


def _intervals(
    model: BaseRegressor, aim: Aim, chosen: Suggestions, standing: Standing | None
) -> dict[str, Intervals]:
    """Return the picks' figures for the goals and then the requirements, or else every target."""
    parts = [p.reshape(len(chosen), -1).T for p in (chosen.prediction, chosen.lower, chosen.upper)]
    found = dict(zip(model.target_names_, map(Intervals, *parts), strict=True))
    if not standing:
        return found
    for goal in (goal for goal in aim.goals if goal.known):
        found[goal.name] = Intervals(*standing.choice.of_picks[goal.name][:3])
    return {name: found[name] for name in [*(goal.name for goal in aim.goals), *aim.required]}


def _picks_table(model: BaseRegressor, chosen: Suggestions, picks: dict[str, Intervals]) -> Tabular:
    chances = {name: getattr(chosen, name) for name in ("p_best", "p_required", "p_success")}
    chances = {name: values for name, values in chances.items() if values is not None}
    table, rows = aligned(model.schema_, chosen.rows), []
    for at, why in enumerate(chosen.why):
        flags = f" ({chosen.flags[at]})" * bool(chosen.flags[at])
        labels = (str(at + 1), describe_run(model.schema_, table, at), why + flags)
        figures = [_interval(*(part[at] for part in each)) for each in picks.values()]
        figures += [rounded(chosen.score[at], 2), *(f"{p[at]:.0%}" for p in chances.values())]
        rows.append(Row((*labels, *figures)))
    header = ("pick", "settings", "why", *picks, "score", *chances)
    return Tabular("Best first", header, tuple(rows), labels=3)


def _interval(middle: float, lower: float, upper: float) -> str:
    return rounded(middle) + f" ({rounded(lower)} to {rounded(upper)})" * bool(lower < upper)


def _best_table(best: BestRuns, level: float) -> Tabular:
    rows = (
        (describe_run(best.schema, best.table, at), *(best.describe(at, n) for n in best.estimates))
        for at in best.spaced(_MOST_RUNS)
    )
    return Tabular(
        "Once noise is allowed for" if best.met else "The nearest to meeting the requirements",
        ("settings", *best.estimates),
        tuple(map(Row, rows)),
        f"Estimates of the true values, with {100 * level:g}% intervals.",
    )
