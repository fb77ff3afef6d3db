/*
 * Changes of variables from coordinates that are close to independent standard
 * normals to the model's own parameters. Each is exact and adds its log Jacobian, so
 * the approximation behind it shapes the sampler's path and never the posterior.
 *
 * That approximation replaces the likelihood of the weights by exp(h'w - w'Hw / 2).
 */

/**
 * Rotated geometry: weights whose log precisions are near log_alpha_hat + step.
 *
 * Kernel columns are nearly collinear, and a common precision makes a funnel. With
 * H = V diag(lambda) V', the approximate posterior given that precision is
 * independent along the columns of V, and is the prior elsewhere. V keeps only the
 * axes that the data inform, so this costs O(S R) for S weights and R axes.
 *
 * Where the classes are nearly separable, the whole posterior grows with the prior's
 * sd. So the mean drifts with that sd, and lambda follows it with powers kappa.
 */
vector rotated_jacobian(vector e, real step, data real log_alpha_hat, data matrix V,
                        data vector lambda, data vector kappa, data vector centre,
                        data vector drift) {
  real log_alpha = log_alpha_hat + step;
  real prior_sd = exp(-0.5 * log_alpha);
  vector[cols(V)] precision = exp(log_alpha) + lambda .* exp(kappa * step);
  jacobian += -0.5 * (sum(log(precision)) + (rows(V) - cols(V)) * log_alpha);
  return centre + drift * expm1(-0.5 * step) + prior_sd * e
         + V * ((inv_sqrt(precision) - prior_sd) .* (e' * V)');
}

/**
 * Whitened geometry: weights with prior precisions alpha.
 *
 * With L L' = H + diag(alpha), the approximate posterior is normal with mean
 * (L L') \ h and precision L L'. This follows every alpha[s], at O(S^3).
 */
vector whitened_jacobian(vector e, vector alpha, data matrix H, data vector h) {
  matrix[rows(e), rows(e)] L = cholesky_decompose(add_diag(H, alpha));
  jacobian += -sum(log(diagonal(L)));
  return mdivide_right_tri_low((mdivide_left_tri_low(L, h) + e)', L)';
}

/**
 * Each weight's own spread, for the rotated geometry, when its log precision is
 * `excess` above the common one.
 *
 * gamma is Tipping's measure of how far the data determine a weight. At 0 this is
 * the non-centred form, at 1 the centred form.
 */
vector local_spread_jacobian(vector q, vector excess, data vector gamma) {
  vector[rows(q)] precision = gamma + (1 - gamma) .* exp(excess);
  jacobian += -0.5 * sum(log(precision));
  return q .* inv_sqrt(precision);
}

/**
 * Weights pulled towards 0 by the part of their log precision that `overflow` holds.
 * A heavy-tailed tau makes some precisions huge, and the weight's whole value, not
 * only its spread, must then follow.
 */
vector squeezed_jacobian(vector w, vector overflow) {
  jacobian += -0.5 * sum(overflow);
  return w .* exp(-0.5 * overflow);
}

/**
 * Brings a Student-t's far tails within a few steps: linear near 0, then exponential.
 */
vector stretched_jacobian(vector q, data vector stretch) {
  vector[rows(q)] angle = stretch .* q;
  jacobian += sum(log(cosh(angle)));
  return sinh(angle) ./ stretch;
}

/**
 * Intercepts with a fixed prior, from their approximate posterior given the other
 * weights w. The columns of `shape` are its centre, drift, log sd and kappa.
 */
vector intercepts_jacobian(vector q, vector w, real step, data matrix slope,
                           data matrix shape) {
  vector[rows(q)] log_sd = shape[:, 3] - 0.5 * step * shape[:, 4];
  jacobian += sum(log_sd);
  return shape[:, 1] + shape[:, 2] * expm1(-0.5 * step) + slope * w + exp(log_sd) .* q;
}
