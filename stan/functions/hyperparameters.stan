/*
 * Exact changes of variables for the hierarchical prior's hyperparameters.
 */

/**
 * A variable with a normal(location, scale) prior, about which the data say roughly
 * normal(estimate, 1 / sqrt(information)). It is non-centred where they say little
 * and centred where they say much, so neither case is a funnel.
 */
real informed_normal_jacobian(real u, real location, real scale, real estimate,
                              real information) {
  real precision = inv_square(scale) + information;
  jacobian += -0.5 * log(precision);
  return location + information * (estimate - location) / precision
         + u * inv_sqrt(precision);
}

/** A variable in (low, high). A uniform prior makes u standard normal. */
real interval_jacobian(real u, real low, real high) {
  jacobian += log(high - low) + std_normal_lpdf(u);
  return low + (high - low) * Phi(u);
}

/**
 * scale * softplus(u)^power. Under exp(u), a half-normal or gamma prior ends in a
 * double-exponential wall, where the sampler diverges; here it ends in a normal tail.
 */
real positive_jacobian(real u, real scale, real power) {
  real t = log1p_exp(u);
  jacobian += log(scale * abs(power)) + (power - 1) * log(t) + log_inv_logit(u);
  return scale * t ^ power;
}
