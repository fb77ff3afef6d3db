"""Scoring each training row by a fit that has not seen it."""
