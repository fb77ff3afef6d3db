"""Stan's No-U-Turn sampler, with the programs, data and geometry that it is given."""
