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

/** The same for standard normal z, where the data speak of location + scale z. */
vector informed_standard_normal_jacobian(vector u, real location, real scale,
                                         data vector estimate, data vector information) {
  int F = rows(u);
  vector[F] gain = information .* rep_vector(scale, F);
  vector[F] log_sd = log(ones_vector(F) + scale * gain) / -2;
  vector[F] sd = exp(log_sd);
  jacobian += sum(log_sd);
  return sd .* (sd .* gain .* (estimate - rep_vector(location, F)) + u);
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
 * tau, or under the gamma prior 1 / tau, as a multiple of softplus(u). Under exp(u), either
 * prior ends in a double-exponential wall, where the sampler diverges; here it ends in a
 * normal tail.
 */
real tau_jacobian(real u, data int is_gamma, data real d, data real scale) {
  real t = log1p_exp(u);
  real tau = scale * t;
  jacobian += u - t;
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
 * The lines' weights, whose precisions alpha may be anywhere. With the other shrunk weights
 * integrated out, each has the approximate likelihood exp(pull w - lambda w^2 / 2). Their
 * correlation has the axes U, along which their sd is 1 + gain.
 */
vector lines_jacobian(vector q, vector alpha, real log_ratio, data vector lambda,
                      data vector pull, data matrix U, data matrix Ut, data vector gain) {
  vector[rows(q)] ratio = rep_vector(exp(log_ratio), rows(q));
  vector[rows(q)] log_sd = log(lambda .* ratio + alpha) / -2;
  vector[rows(q)] sd = exp(log_sd);
  jacobian += sum(log_sd);
  return sd .* (sd .* (pull .* ratio) + q + U * (gain .* (Ut * q)));
}

// <complete>
/**
 * Weights pulled towards 0 by the part of their log precision that `overflow` holds.
 * When a precision is far above the common one, the weight's whole value, not only its
 * spread, must follow.
 */
vector squeezed_jacobian(vector w, vector overflow) {
  jacobian += -0.5 * sum(overflow);
  return w .* exp(-0.5 * overflow);
}

// </complete>
/**
 * All the weights. Those of q have the log precisions common + excess. The `lines` have
 * `explained` some of what pulls on them.
 */
vector weights_jacobian(
    vector q_fixed, vector q, vector lines, vector explained, real log_ratio, real common,
    vector excess, data vector gamma, data int squeeze,
    data int whiten, data matrix H, data vector h, data real log_alpha_hat,
    data matrix V, data matrix Vt, data vector lambda, data vector kappa, data vector pull,
    data vector centre, data vector drift, data vector fixed_centre, data vector fixed_drift,
    data matrix fixed_slope, data vector fixed_kappa, data matrix fixed_root) {
  real step = common - log_alpha_hat;
  vector[rows(q)] shrunk;
  // <complete>
  if (whiten) {
    shrunk = whitened_jacobian(q, exp(common + excess), log_ratio, H, h - explained);
  } else if (squeeze) {
    // A smooth max(excess - 1.5, 0).
    vector[rows(q)] overflow = log(ones_vector(rows(q)) + exp(2 * (excess - 1.5))) / 2;
    vector[rows(q)] e = local_spread_jacobian(q, excess - overflow, gamma);
    vector[rows(q)] v = rotated_jacobian(e, step, log_ratio, log_alpha_hat, V, Vt, lambda,
                                         kappa, pull - explained, centre, drift);
    shrunk = squeezed_jacobian(v, overflow);
  } else
  // </complete>
  {
    vector[rows(q)] e = local_spread_jacobian(q, excess, gamma);
    shrunk = rotated_jacobian(e, step, log_ratio, log_alpha_hat, V, Vt, lambda, kappa,
                              pull - explained, centre, drift);
  }
  vector[rows(q) + rows(lines)] every;
  every[:rows(q)] = shrunk;
  every[rows(q) + 1:] = lines;
  return with_fixed_jacobian(q_fixed, every, step, log_ratio, fixed_centre, fixed_drift,
                             fixed_slope, fixed_kappa, fixed_root);
}
