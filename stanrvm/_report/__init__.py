"""Tables as text, HTML and plots. Nothing here computes a statistic."""
