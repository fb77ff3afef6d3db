"""What a fit has learnt: its relevance vectors, effects, importance and sparse projection."""
