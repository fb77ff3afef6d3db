"""The columns of the kernel and of the features, and how they are chosen from the rows."""
