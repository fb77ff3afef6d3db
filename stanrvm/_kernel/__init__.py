"""The kernel, and how its hyperparameters are learnt from the training rows."""
