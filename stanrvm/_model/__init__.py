"""The statistical model in arrays: rows, blocks, the problem and its posterior."""
