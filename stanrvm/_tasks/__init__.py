"""What a fit's predictions and metrics mean: for classes, and for numbers."""
