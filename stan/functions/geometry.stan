/*
 * Changes of variables from coordinates that are close to independent standard
 * normals to the model's own parameters. Each is exact and adds its log Jacobian, so
 * the approximation behind it shapes the sampler's path and never the posterior.
 *
 * That approximation replaces the likelihood of the weights by exp(h'w - w'Hw / 2).
 * In regression H and h grow by exp(sharpening) as the noise falls; otherwise that is 0.
 *
 * stanc differentiates whole vectors at once only while every vector is made from another
 * that it treats so, or by rep_vector or rep_matrix. tests/stan checks that none is lost.
 */

/**
 * Rotated geometry: weights whose log precisions are near log_alpha_hat + step.
 *
 * Kernel columns are nearly collinear, and a common precision makes a funnel. With
 * H = V diag(lambda) V', the approximate posterior given that precision is
 * independent along the columns of V, and is the prior elsewhere. V keeps only the
 * axes that the data inform, so this costs O(S R) for S weights and R axes.
 *
 * In regression the mean along those axes is exact, from pull = V'h. Where classes are
 * nearly separable, the whole posterior grows with the prior's sd. So there the mean
 * drifts with that sd from its centre, and lambda follows it with powers kappa.
 */
vector rotated_jacobian(vector e, real step, real sharpening, data real log_alpha_hat,
                        data matrix V, data vector lambda, data vector kappa,
                        data vector pull, data vector centre, data vector drift) {
  real log_alpha = log_alpha_hat + step;
  real prior_sd = exp(-0.5 * log_alpha);
  vector[cols(V)] along = (e' * V)';
  vector[cols(V)] growth = exp(kappa * step + rep_vector(sharpening, cols(V)));
  vector[cols(V)] log_sd = log(exp(log_alpha) + lambda .* growth) / -2;
  vector[cols(V)] spread = exp(log_sd);
  jacobian += sum(log_sd) - 0.5 * (rows(V) - cols(V)) * log_alpha;
  return centre + drift * expm1(-0.5 * step) + prior_sd * e
         + V * (spread .* (along + spread .* pull * exp(sharpening)) - prior_sd * along);
}

/**
 * Whitened geometry: weights with prior precisions alpha.
 *
 * With L L' = H + diag(alpha), the approximate posterior is normal with mean
 * (L L') \ h and precision L L'. This follows every alpha[s], at O(S^3).
 */
vector whitened_jacobian(vector e, vector alpha, real sharpening, data matrix H,
                         data vector h) {
  int S = rows(e);
  matrix[S, S] precision = H .* rep_matrix(exp(sharpening), S, S)
                           + diag_post_multiply(identity_matrix(S), alpha);
  matrix[S, S] L = cholesky_decompose(precision);
  jacobian += -sum(log(diagonal(L)));
  return mdivide_left_spd(precision, L * e + h * exp(sharpening));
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

/**
 * Brings a Student-t's far tails within a few steps: sinh, which is linear near 0 and
 * then exponential.
 */
vector stretched_jacobian(vector q, data vector stretch) {
  vector[rows(q)] up = exp(stretch .* q);
  vector[rows(q)] down = 1 ./ up;
  jacobian += sum(log(up + down));
  return (up - down) .* (0.5 ./ stretch);
}

/**
 * All the weights: intercepts with a fixed prior, from their approximate posterior given
 * the others, then those others. The columns of `shape` are the intercepts' centre and
 * drift, and the kappa of each column of their covariance's `root`.
 */
vector with_intercepts_jacobian(vector q, vector shrunk, real step, real sharpening,
                                data matrix slope, data matrix shape, data matrix root) {
  int P = rows(q);
  vector[P + rows(shrunk)] w;
  w[P + 1:] = shrunk;
  if (P > 0) {
    vector[P] log_sd = -0.5 * (step * col(shape, 3) + rep_vector(sharpening, P));
    jacobian += sum(log_sd);
    w[:P] = col(shape, 1) + col(shape, 2) * expm1(-0.5 * step) + slope * shrunk
            + root * (exp(log_sd) .* q);
  }
  return w;
}

/** (log sigma, log(nu - 1)). The columns of `root` span what is sampled, if anything. */
array[] real noise_from(array[] real u, data vector centre, data matrix root) {
  array[2] real t = {centre[1], centre[2]};
  for (j in 1:size(u)) {
    t[1] += root[1, j] * u[j];
    t[2] += root[2, j] * u[j];
  }
  return t;
}
