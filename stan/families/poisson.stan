/** y ~ Poisson(exp(eta)). Y is the count. */
real poisson_family_lpdf(data matrix Y, data matrix Phi, data vector offsets,
                         vector w, array[] real aux, data vector count) {
  vector[rows(Y)] eta = offsets + Phi * w;
  return dot_product(count, col(Y, 1) .* eta - exp(eta));
}
