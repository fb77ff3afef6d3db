"""Families: the likelihood of a response given its linear predictor."""
