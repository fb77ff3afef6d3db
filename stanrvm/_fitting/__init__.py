"""From a specification and a design to a fitted model. Start reading at train.py."""
