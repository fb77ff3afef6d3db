"""How well a fit predicts, and its posterior, as tables. Nothing here prints."""
