"""Sizes past which a call is refused. docs/promises.md lists them for users."""

#: A category with more is pooled, and can only be a term by itself.
LEVELS = 500
#: Each group has an effect in every draw: 640 MB of them at this limit.
GROUPS = 20_000
#: These two, and the centres and weights below, enter dense factorisations, at cubic cost.
LINEAR_COLUMNS = 300
FEATURE_COLUMNS = 2_000
#: Far beyond a formula that is meant. They bound the parser's time and its recursion.
FORMULA_LENGTH = 50_000
FORMULA_NESTING = 20
EXPRESSION_DEPTH = 100
TRANSFORM_COLUMNS = 100
SEQUENCE = 1_000
FORMULA_TERMS = 5_000
CLASSES = 50
#: With more, the default basis is larger than engine="auto" will sample.
SAMPLED_CLASSES = 12
CENTRES = 1_000
WEIGHTS = 4_000
#: Those of all the outputs of a basis that has a local kernel.
WEIGHTS_WITH_LOCAL = 12_000
RAW_ROWS = 2_000
#: The rest bound the memory at a few GB.
ROWS = 2_000_000
DATA_CELLS = 200_000_000
BASIS_CELLS = 400_000_000
TABLE_BYTES = 1_000_000_000
UNPACKED_BYTES = 4_000_000_000
