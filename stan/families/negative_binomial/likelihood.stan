// y has mean m = exp(eta) and variance m + (aux[1] m)^2. Y holds y. Its second column has, on
// the first row with each value of y, the total count of the rows with that value, so that
// the costly lgamma is taken once a value.
real theta = 1 / square(aux[1]);
vector[N] log_odds = eta - rep_vector(log(theta), N);
for (i in 1:N) {
  if (Y[i, 2] > 0) {
    target += Y[i, 2] * (lgamma(Y[i, 1] + theta) - lgamma(theta));
  }
}
vector[N] log_total = softplus(log_odds);
target += dot_product(count .* col(Y, 1), log_odds - log_total)
          - theta * dot_product(count, log_total);
