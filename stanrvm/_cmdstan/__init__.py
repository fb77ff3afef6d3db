"""Finding or installing CmdStan, compiling the programs, and running them."""
