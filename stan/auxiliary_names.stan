// Each auxiliary parameter under its own name, for people who read CmdStan's files. Those that
// the family lacks are empty. likelihood.stan numbers the families.
array[family == 3 || family == 4 || family == 13] real sigma
  = aux[1:(family == 3 || family == 4 || family == 13)];
array[family == 4] real nu = aux[2:(1 + (family == 4))];
array[family == 6 || family == 11] real dispersion = aux[1:(family == 6 || family == 11)];
array[family == 7] real cv = aux[1:(family == 7)];
array[family == 10] real scale = aux[1:(family == 10)];
