"""Sizes past which a call is refused. docs/formulas.md lists them for users."""

LEVELS = 500
FEATURE_COLUMNS = 2_000
FORMULA_LENGTH = 50_000
FORMULA_NESTING = 20
FORMULA_TERMS = 5_000
CENTRES = 1_000
RAW_ROWS = 2_000
