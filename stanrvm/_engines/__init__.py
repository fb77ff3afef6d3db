"""Engines: a likelihood and a prior in, one Posterior out."""
