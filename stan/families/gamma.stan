/** y ~ Gamma with mean exp(eta) and coefficient of variation cv. Y is log(y). */
real gamma_family_lpdf(data matrix Y, vector eta, array[] real aux, data vector count) {
  real shape = 1 / square(aux[1]);
  vector[rows(Y)] error = col(Y, 1) - eta;
  return shape * dot_product(count, error - exp(error))
         + sum(count) * (log(shape) * shape - lgamma(shape));
}
