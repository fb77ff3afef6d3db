"""Measurements of stanrvm. docs/benchmarks.md has the commands and their results."""
