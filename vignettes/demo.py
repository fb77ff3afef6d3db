"""`make demo`: fit real imbalanced data, print the summary, and export the posterior."""

from stanrvm import datasets, rvm

shells = datasets.load("abalone9-18")
fit = rvm("y ~ .", data=shells, seed=1)
print(fit.summary())
fit.to_csv("posterior.csv")
print(f"\nWrote {len(fit.draws()):,} posterior draws to posterior.csv.")
