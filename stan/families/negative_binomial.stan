/**
 * y has mean mu = exp(eta) and variance mu + (dispersion mu)^2. Y holds the count, and the
 * total weight of all the rows with that count on the first of them, so that the costly
 * lgamma is taken once for each.
 */
real negative_binomial_family_lpdf(data matrix Y, vector eta, array[] real aux,
                                   data vector count) {
  real theta = 1 / square(aux[1]);
  vector[rows(Y)] one = ones_vector(rows(Y));
  vector[rows(Y)] logit = eta - rep_vector(log(theta), rows(Y));
  vector[rows(Y)] log_total = log(one + exp(logit));
  real ways = 0;
  for (i in 1:rows(Y)) {
    if (Y[i, 2] > 0) {
      ways += Y[i, 2] * (lgamma(Y[i, 1] + theta) - lgamma(theta));
    }
  }
  return ways + dot_product(count .* col(Y, 1), logit - log_total)
         - theta * dot_product(count, log_total);
}
