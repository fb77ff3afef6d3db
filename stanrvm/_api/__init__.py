"""The entry points: rvm, Fit, compare, cross_validate, load and the command line."""
