"""Whether anything stands out on pure noise: an engine, or a column.

python -m benchmarks.noise
"""

from stanrvm import compare, rvm

from . import harness, honesty

_TABLES = 10


def measure(seed: int) -> harness.Record:
    """On 200 rows of 40 features, with 20 events."""
    table = honesty.simulate("two classes", 200, 40, 20, signal=False, seed=seed)[0]
    fits = {
        engine: rvm("y ~ .", table, engine=engine, seed=seed, progress=False)
        for engine in ("nuts", "evidence")
    }
    worse = compare(fits).iloc[1]
    record = {"an engine leads by two standard errors": -worse.elpd_diff > 2 * worse.se_diff}
    for engine, fit in fits.items():
        ends = fit.importance()
        excludes = (ends.lower > 0) | (ends.upper < 0)
        record[f"a column's importance excludes 0, {engine}"] = excludes.mean()
    return {name: float(value) for name, value in record.items()}


if __name__ == "__main__":
    jobs = ({"seed": seed} for seed in range(_TABLES))
    shares = harness.run("noise", measure, jobs, workers=2).drop(columns="seed").mean()
    harness.show("Noise", shares.rename_axis("event").to_frame("share"))
