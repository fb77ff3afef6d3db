"""Approximate inference: expectation propagation and Pareto-smoothed importance sampling."""
