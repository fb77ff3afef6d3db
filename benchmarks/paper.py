"""Tables 2 to 7 of Wang, Sun and He: theirs, ours at their settings, and our defaults.

    python -m benchmarks.paper [--keel FOLDER] [--repeats 100] [--splits 20]

Table 7 needs --keel, a folder with its six sets as CSV. published.csv holds the paper's
figures, and ours are written to reproduced.csv. The paper gives no kernel width, so each
published setting is run at three.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from stanrvm import RBF, Generic, Hierarchical, datasets, paper, rvm

from . import harness, protocol

PUBLISHED = pd.read_csv(Path(__file__).with_name("published.csv"))
REPRODUCED = Path(__file__).with_name("reproduced.csv")
#: Positives for each 30 negatives, by imbalance index.
POSITIVES = {"b = 1": 30, "b = 2": 15, "b = 2.5": 12, "b = 5": 6, "b = 10": 3}
#: The sets' sizes, in thirds of the training set's.
THIRDS = {"train": 3, "test": 3, "stest": 1, "ltest": 9}
PRIORS = {"generic": Generic.published(), "hierarchical": Hierarchical.published()}
WIDTHS = (1, 3, 6)
#: At this width the simulations count divergences, on two chains of default length.
CHECKED_WIDTH = 3
#: Accuracy needs only posterior means, so every other fit gets one short chain.
SHORT_RUN = {"chains": 1, "warmup": 100, "draws": 300}
ONE_RUN = {"cores": 1, "step_up": False}


def sets_for(problem: str, repeat: int) -> dict[str, pd.DataFrame]:
    if problem not in POSITIVES:
        return dict(
            zip(("train", "test"), protocol.split(pd.read_csv(problem), repeat), strict=True)
        )
    rng = np.random.default_rng([POSITIVES[problem], repeat])
    return {
        name: datasets.simulate(POSITIVES[problem] * thirds // 3, 10 * thirds, seed=rng)
        for name, thirds in THIRDS.items()
    }


def measure(problem: str, repeat: int, prior: str, width: int | None) -> harness.Record:
    """With no width, the package's default model."""
    sets = sets_for(problem, repeat)
    model = {"prior": PRIORS[prior], "kernel": RBF(width), "basis": "raw"} if width else {}
    run = partial(rvm, "y ~ .", sets["train"], seed=repeat, progress=False, **model)
    health = {}
    if width == CHECKED_WIDTH and problem in POSITIVES:
        fit = run(chains=2, control=ONE_RUN)
        health["none in the first run"] = not fit.diagnostics.divergences
        if fit.diagnostics.divergences:
            fit = run(chains=2, draws=1000, control={"cores": 1})
        health["no divergence"] = not fit.diagnostics.divergences
        health["ESS of 400"] = fit.diagnostics.min_ess >= 400
    else:
        fit = run(**SHORT_RUN, control=ONE_RUN | {"adapt_delta": 0.9, "max_treedepth": 6})
    rules = ["posterior_mean"] if width else ["most_probable", "balanced"]
    figures = {rule: paper.criteria(fit, **sets, decision=rule).to_dict() for rule in rules}
    return {"rules": figures, **health}


def reproduced(results: pd.DataFrame) -> pd.DataFrame:
    """In the form of published.csv: each criterion's mean and sd over the repeats."""
    records = [
        {
            "problem": job.problem if job.problem in POSITIVES else Path(job.problem).stem,
            "model": f"default, {rule.replace('_', ' ')}"
            if pd.isna(job.width)
            else f"{job.prior}, width {job.width:g}",
            "criterion": criterion,
            "value": value,
        }
        for job in results.itertuples()
        for rule, figures in job.rules.items()
        for criterion, value in figures.items()
    ]
    values = pd.DataFrame(records).groupby(["problem", "model", "criterion"], sort=False).value
    return values.agg(mean="mean", sd="std").reset_index()


def report(ours: pd.DataFrame) -> None:
    """Positive and global accuracy on each problem's largest test set."""
    both = pd.concat([PUBLISHED.assign(model=PUBLISHED.prior + ", published"), ours])
    on = np.where(both.problem.isin(POSITIVES), "ltest", "test")
    for title, name in (("Positive accuracy", "r_p_"), ("Global accuracy", "r_g_")):
        own = both[both.criterion == np.char.add(name, on)]
        table = own.pivot_table("mean", "problem", "model", sort=False)
        harness.show(title, table[sorted(table)], 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keel", type=Path)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    problems = dict.fromkeys(POSITIVES, options.repeats)
    if options.keel:
        real = PUBLISHED.problem[~PUBLISHED.problem.isin(POSITIVES)].unique()
        problems |= {str(options.keel / f"{name}.csv"): options.splits for name in real}
    models = [*((prior, width) for prior in PRIORS for width in WIDTHS), ("hierarchical", None)]
    jobs = (
        {"problem": problem, "repeat": repeat, "prior": prior, "width": width}
        for problem, repeats in problems.items()
        for repeat in range(repeats)
        for prior, width in models
    )
    results = harness.run("paper", measure, jobs, options.workers)
    (ours := reproduced(results)).round(3).to_csv(REPRODUCED, index=False)
    report(ours)
    checked = results.dropna(subset="no divergence").groupby(["prior", "problem"], sort=False)
    counts = checked[["no divergence", "none in the first run", "ESS of 400"]].sum()
    harness.show(f"Of {options.repeats} fits at width {CHECKED_WIDTH}", counts)


if __name__ == "__main__":
    main()
