"""The kernel's columns: scaling, hyperparameters, centres and the Nystrom residual."""
