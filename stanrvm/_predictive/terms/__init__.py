"""The terms of the linear predictor, one a file. term.py says what each must provide."""
