/** Each trial succeeds with probability inv_logit(eta). Y holds successes and failures. */
real binomial_family_lpdf(data matrix Y, vector eta, array[] real aux, data vector count) {
  vector[rows(Y)] one = ones_vector(rows(Y));
  vector[rows(Y)] trials = col(Y, 1) + col(Y, 2);
  return dot_product(count .* col(Y, 1), eta) - dot_product(count .* trials, log(one + exp(eta)));
}
