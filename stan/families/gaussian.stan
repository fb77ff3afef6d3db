/**
 * y ~ Normal(eta, sigma). Y holds y, and a jitter that is added in quadrature to each
 * residual, so that noise-free data still give a proper posterior.
 */
real gaussian_family_lpdf(data matrix Y, vector eta, array[] real aux, data vector count) {
  real sigma = aux[1];
  vector[rows(Y)] squares = square(col(Y, 1) - eta) + square(col(Y, 2));
  return -0.5 * dot_product(count, squares) / square(sigma) - log(sigma) * sum(count);
}
