"""Tipping's RVM: precisions that maximise the evidence, and a normal posterior there."""
