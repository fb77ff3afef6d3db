/** P(y = 1) = inv_logit(eta), the paper's (2.1). Y is -1 or 1. */
real bernoulli_family_lpdf(data matrix Y, vector eta, array[] real aux, data vector count) {
  vector[rows(Y)] one = ones_vector(rows(Y));
  return -dot_product(count, log(one + exp(-col(Y, 1) .* eta)));
}
