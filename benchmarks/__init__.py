"""Measurements of stanrvm. docs/benchmark-method.md has the commands."""
