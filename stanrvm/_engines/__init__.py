"""Engines: a Problem and a prior in, one Posterior out."""
