"""Families: each declares the distribution of a response given its linear predictor."""
