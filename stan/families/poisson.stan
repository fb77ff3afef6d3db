/** y ~ Poisson(exp(eta)). Y is the count. */
real poisson_family_lpdf(data matrix Y, vector eta, array[] real aux, data vector count) {
  return dot_product(count, col(Y, 1) .* eta - exp(eta));
}
