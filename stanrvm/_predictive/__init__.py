"""The predictive model: terms, the predictor that sums them, and what users ask of it."""
