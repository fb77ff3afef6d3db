// The likelihood that `family` asks for. To compile one family alone, put its folder first on
// the include path: its likelihood.stan then takes this file's place.
if (family == 1) {
  #include families/bernoulli/likelihood.stan
} else if (family == 2) {
  #include families/categorical/likelihood.stan
} else if (family == 3) {
  #include families/gaussian/likelihood.stan
} else if (family == 4) {
  #include families/student_t/likelihood.stan
} else if (family == 5) {
  #include families/poisson/likelihood.stan
} else if (family == 6) {
  #include families/negative_binomial/likelihood.stan
} else if (family == 7) {
  #include families/gamma/likelihood.stan
} else if (family == 8) {
  #include families/binomial/likelihood.stan
} else if (family == 9) {
  #include families/ordinal/likelihood.stan
} else if (family == 10) {
  #include families/weibull/likelihood.stan
} else if (family == 11) {
  #include families/beta/likelihood.stan
} else if (family == 12) {
  #include families/flexible/likelihood.stan
} else if (family == 13) {
  #include families/lognormal/likelihood.stan
}
