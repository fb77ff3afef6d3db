"""Projecting a fit onto a few relevance vectors."""
