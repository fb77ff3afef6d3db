/*
 * The changes of variables for hierarchical.stan, less the constants in their log Jacobians.
 * See geometry.stan.
 */

/**
 * A variable with a normal(location, scale) prior, about which the data say roughly
 * normal(estimate, 1 / sqrt(information)). It is non-centred where they say little
 * and centred where they say much, so neither case is a funnel.
 */
real informed_normal_jacobian(real u, real location, real scale, real estimate,
                              real information) {
  real precision = 1 / square(scale) + information;
  jacobian += log(precision) / -2;
  return location + information * (estimate - location) / precision + u / sqrt(precision);
}

/** A variable in (low, high). A uniform prior makes u standard normal. */
real interval_jacobian(real u, real low, real high) {
  jacobian += -0.5 * square(u);
  return low + (high - low) * Phi(u);
}

/** mu, which the data inform through a common log precision of this variance about it. */
real mu_jacobian(real u, data int is_uniform, data array[] real prior, real variance,
                 data real estimate, data real information) {
  real mu;
  if (is_uniform) {
    mu = interval_jacobian(u, prior[1], prior[2]);
  } else {
    mu = informed_normal_jacobian(u, prior[1], prior[2], estimate,
                                  information / (1 + information * variance));
  }
  return mu;
}

/**
 * tau, or under the gamma prior 1 / tau, as a multiple of softplus(1.4 u). Under exp(u), either
 * prior ends in a double-exponential wall, where the sampler diverges; here it ends in a
 * normal tail. The factor gives u an sd of 1 under the half-normal prior.
 */
real tau_jacobian(real u, data int is_gamma, data real d, data real scale) {
  real t = log1p_exp(1.4 * u);
  real tau = scale * t;
  jacobian += 1.4 * u - t;
  if (is_gamma) {
    tau = sqrt(d) / t;
    jacobian += -log(square(t));
  }
  return tau;
}

/**
 * Each weight's own spread, for the rotated geometry, when its log precision is
 * `excess` above the common one.
 *
 * gamma is Tipping's measure of how far the data determine a weight. At 0 this is
 * the non-centred form, at 1 the centred form.
 */
vector local_spread_jacobian(vector q, vector excess, data vector gamma) {
  vector[rows(q)] log_sd = log(gamma + (1 - gamma) .* exp(excess)) / -2;
  jacobian += sum(log_sd);
  return q .* exp(log_sd);
}

/**
 * Weights pulled towards 0 by the part of their log precision that `overflow` holds.
 * When a precision is far above the common one, the weight's whole value, not only its
 * spread, must follow.
 */
vector squeezed_jacobian(vector w, vector overflow) {
  jacobian += -0.5 * sum(overflow);
  return w .* exp(-0.5 * overflow);
}
