/** y ~ Student-t(nu, eta, sigma). Y holds y and a jitter, as in gaussian.stan. */
real student_t_family_lpdf(data matrix Y, vector eta, array[] real aux, data vector count) {
  real sigma = aux[1];
  real nu = aux[2];
  vector[rows(Y)] one = ones_vector(rows(Y));
  vector[rows(Y)] squares = square(col(Y, 1) - eta) + square(col(Y, 2));
  return -0.5 * (nu + 1) * dot_product(count, log(one + squares / (nu * square(sigma))))
         + sum(count) * (lgamma((nu + 1) / 2) - lgamma(nu / 2) - 0.5 * log(nu * square(sigma)));
}
