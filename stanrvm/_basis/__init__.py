"""Selecting the centres, and building the columns of Phi from a learnt kernel."""
