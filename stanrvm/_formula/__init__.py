"""R's formula language: its parser, and an interpreter that never runs the user's text."""
