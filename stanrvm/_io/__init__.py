"""Data in and out: tables, saved fits and ArviZ."""
