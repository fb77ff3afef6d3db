// y ~ Gamma with mean exp(eta) and coefficient of variation cv. Y is log(y).
vector[N] log_shape = -2 * log_dispersions(aux[1], noise_offsets, Psi, v);
vector[N] shape = exp(log_shape);
vector[N] error = col(Y, 1) - eta;
target += dot_product(count, shape .* (error - exp(error) + log_shape));
if (M > 0) {
  target += -dot_product(count, lgamma(shape));
} else {  // lgamma is costly, and here all rows share one.
  target += -sum(count) * lgamma(1 / square(aux[1]));
}
