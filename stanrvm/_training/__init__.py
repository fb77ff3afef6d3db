"""From a specification and a design to a fitted model."""
