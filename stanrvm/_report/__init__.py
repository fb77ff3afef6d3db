"""Results as the user sees them: what is shown, and how it is laid out."""
