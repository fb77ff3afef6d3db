"""The basis: a kernel, its centres and its scales, all chosen from training rows."""
