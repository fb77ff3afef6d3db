/*
 * Log densities, less their constants. Stan's own take seconds each to compile.
 */

real normal_by_variance_lpdf(real x, real mean, real variance) {
  return -0.5 * (log(variance) + square(x - mean) / variance);
}

real standard_normal_lpdf(vector z) {
  return -0.5 * dot_self(z);
}

real normal_by_sd_lpdf(vector w, data vector mean, data vector sd) {
  return -0.5 * dot_self((w - mean) ./ sd);
}

/** Normal(0, variance 1 / alpha). */
real normal_by_precision_lpdf(vector w, vector alpha) {
  return 0.5 * (sum(log(alpha)) - sum(alpha .* square(w)));
}

/** The marginal of a normal whose precision is Gamma(a, b): Student-t(2a, 0, sqrt(b / a)). */
real student_t_by_gamma_lpdf(vector w, data real a, data real b) {
  return -(a + 0.5) * sum(log(2 * b + square(w)));
}

/** x - low ~ Gamma(shape, rate). */
real shifted_gamma_lpdf(array[] real x, data array[] real low, data array[] real shape,
                        data array[] real rate) {
  real total = 0;
  for (j in 1:size(x)) {
    total += log(x[j] - low[j]) * (shape[j] - 1) - rate[j] * x[j];
  }
  return total;
}

/** Uniform between two bounds, or Normal with a mean and sd. */
real uniform_or_normal_lpdf(real mu, data int is_uniform, data array[] real prior) {
  return is_uniform ? 0 : -0.5 * square((mu - prior[1]) / prior[2]);
}

/** The density of tau if tau^-2 ~ Gamma(c, d), or if tau ~ half-Normal(scale). */
real gamma_precision_or_half_normal_lpdf(real tau, data int is_gamma, data real c,
                                         data real d, data real scale) {
  return is_gamma ? -log(tau) * (2 * c + 1) - d / square(tau) : -0.5 * square(tau / scale);
}

/**
 * exp(h'w - w'Hw / 2), which stands in for the rows that a subsample omits. The draws are
 * then corrected to the full likelihood. With no subsample, h is empty.
 */
real omitted_rows_lpdf(vector w, data matrix H, data vector h) {
  real total = 0;
  if (rows(h) > 0) {
    total = dot_product(h, w) - 0.5 * sum(w .* (H * w));
  }
  return total;
}
