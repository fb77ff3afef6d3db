"""Decisions, metrics and leave-one-out predictions. Nothing here prints."""
