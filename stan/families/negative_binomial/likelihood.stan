// y has mean m = exp(eta) and variance m + (dispersion m)^2. Y holds y. Its second column has,
// on the first row with each value of y, the total count of the rows with that value, so that
// under one dispersion the costly lgamma is taken once a value.
vector[N] log_theta = -2 * log_dispersions(aux[1], noise_offsets, Psi, v);
vector[N] theta = exp(log_theta);
if (M > 0) {
  target += dot_product(count, lgamma(col(Y, 1) + theta) - lgamma(theta));
} else {
  real shared = 1 / square(aux[1]);
  for (i in 1:N) {
    if (Y[i, 2] > 0) {
      target += Y[i, 2] * (lgamma(Y[i, 1] + shared) - lgamma(shared));
    }
  }
}
vector[N] log_odds = eta - log_theta;
vector[N] log_total = softplus(log_odds);
target += dot_product(count, col(Y, 1) .* (log_odds - log_total) - theta .* log_total);
