"""Errors, argument checks, limits, files and processes. Nothing here is statistics."""
