/**
 * log(T) = eta + scale * log(E), with E standard exponential. Y holds the log of a time, and
 * 1 if the life ended there or 0 if it was censored.
 */
real weibull_family_lpdf(data matrix Y, vector eta, array[] real aux, data vector count) {
  real scale = aux[1];
  vector[rows(Y)] z = (1 / scale) * (col(Y, 1) - eta);
  return dot_product(count, col(Y, 2) .* z - exp(z)) - log(scale) * dot_product(count, col(Y, 2));
}
