"""Predictions for new rows, from a Predictor that needs no training rows."""
