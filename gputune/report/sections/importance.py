"""Total-gain importance, and how stable it is."""

from itertools import islice

from gputune.report.blocks import Blocks, Chart, Charts, Table, percent
from gputune.report.figures import ranks
from gputune.results.measures import Json

MOST_SHOWN = 15


def blocks(summary: Json) -> Blocks:
    found = summary["importance"]
    top = {name: share for name, share in islice(found["total_gain"].items(), MOST_SHOWN) if share > 0}
    if not top:
        yield "The saved model has no splits, so no predictor has any gain."
        return
    by_method, models, stability = found["across"] == "methods", found["models"], found["stability"]
    text = (
        "Total gain is how much a predictor's splits lowered the training loss. It is no causal effect, it "
        "favours predictors with many values, and correlated predictors share it."
    )
    if stability:
        pair, overlap = "methods" if by_method else "outer folds", stability["top_overlap"]
        text += f" On average, two {pair} share {overlap:.0%} of their top {stability['top']} predictors"
        agreement = stability["rank_agreement"]
        text += (
            "."
            if agreement is None
            else f", and Spearman's correlation of their rankings is {agreement:.2f}."
        )
    yield text
    others = list(models.values()) if stability else []
    figure = ranks.importance(top, others, "Each method" if by_method else "Each outer fold")
    caption = f"The predictors with the most gain: {len(top)} of {len(found['total_gain']):,}."
    yield Charts([Chart("importance", figure, caption)])
    if by_method:
        rows = [[name, *(percent(model[name]) for model in others)] for name in top]
        yield Table("Share of total gain, by method", ["Predictor", *models], rows)
        return
    ends = {"Least in a fold": min, "Most in a fold": max} if others else {}
    rows = [
        [name, percent(share), *(percent(end(model[name] for model in others)) for end in ends.values())]
        for name, share in top.items()
    ]
    yield Table("Share of total gain", ["Predictor", "Saved model", *ends], rows)
