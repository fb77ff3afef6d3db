"""Measurements of stanrvm. docs/benchmarks has the commands and their results."""
