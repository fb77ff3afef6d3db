/*
 * Changes of variables from coordinates that are close to independent standard
 * normals to the model's own parameters. Each is exact and adds its log Jacobian, so
 * the approximation behind it shapes the sampler's path and never the posterior.
 *
 * That approximation replaces the likelihood of the weights by exp(h'w - w'Hw / 2).
 * H and h are multiplied by exp(log_ratio) as the auxiliary parameters move: a
 * regression's grow as 1 / sigma^2.
 */

/** The auxiliary parameters: log(aux - low) = centre + root u. A known one's row is zero. */
array[] real auxiliary_jacobian(array[] real u, data array[] real low,
                                data array[] real centre, data matrix root) {
  array[size(low)] real aux;
  for (j in 1:size(low)) {
    real t = centre[j];
    for (i in 1:size(u)) {
      t += root[j, i] * u[i];
    }
    jacobian += t;
    aux[j] = low[j] + exp(t);
  }
  return aux;
}

/** The log of the likelihood's curvature in w, over its curvature where u is 0. */
real log_curvature_ratio(array[] real u, data array[] real power) {
  real total = 0;
  for (i in 1:size(u)) {
    total += power[i] * u[i];
  }
  return total;
}

/** Coordinates whose mean follows the auxiliary parameters' own. The Jacobian is 1. */
vector following_auxiliary(vector q, array[] real u, data matrix slope) {
  vector[rows(q)] moved = q;
  for (i in 1:size(u)) {
    moved += col(slope, i) .* rep_vector(u[i], rows(q));
  }
  return moved;
}

/**
 * Rotated geometry: weights whose log precisions are near log_alpha_hat + step.
 *
 * Kernel columns are nearly collinear, and a common precision makes a funnel. With
 * H = V diag(lambda) V', the approximate posterior given that precision is
 * independent along the columns of V, and is the prior elsewhere. V keeps only the
 * axes that the data inform, so this costs O(S R) for S weights and R axes.
 *
 * Where the likelihood is normal the mean along those axes is exact, from pull = V'h.
 * Where classes are nearly separable, the whole posterior grows with the prior's sd. So
 * there the mean drifts with that sd from its centre, and lambda follows it with powers kappa.
 */
vector rotated_jacobian(vector e, real step, real log_ratio, data real log_alpha_hat,
                        data matrix V, data matrix Vt, data vector lambda, data vector kappa,
                        data vector pull, data vector centre, data vector drift) {
  int R = cols(V);
  real log_alpha = log_alpha_hat + step;
  real prior_sd = exp(-0.5 * log_alpha);
  vector[R] along = Vt * e;
  vector[R] growth = exp(kappa .* rep_vector(step, R) + rep_vector(log_ratio, R));
  vector[R] log_sd = log(lambda .* growth + rep_vector(exp(log_alpha), R)) / -2;
  vector[R] sd = exp(log_sd);
  jacobian += sum(log_sd) - 0.5 * (rows(V) - R) * log_alpha;
  vector[R] moved = sd .* (pull .* (exp(log_ratio) * sd) + along) - prior_sd * along;
  return drift .* rep_vector(expm1(-0.5 * step), rows(V)) + prior_sd * e + V * moved + centre;
}

/**
 * For the generic prior: brings a Student-t's far tails within a few steps, by sinh, which
 * is linear near 0 and then exponential.
 */
vector stretched_jacobian(vector q, data vector stretch) {
  vector[rows(q)] up = exp(stretch .* q);
  vector[rows(q)] down = 1 ./ up;
  jacobian += sum(log(up + down));
  return (up - down) .* (0.5 ./ stretch);
}

/**
 * All the weights: those with a fixed prior, from their approximate posterior given the
 * shrunk ones, then the shrunk ones. kappa has a power for each column of their
 * covariance's root.
 */
vector with_fixed_jacobian(vector q, vector shrunk, real step, real log_ratio,
                           data vector centre, data vector drift, data matrix slope,
                           data vector kappa, data matrix root) {
  int P = rows(q);
  vector[P + rows(shrunk)] w;
  w[P + 1:] = shrunk;
  if (P > 0) {
    vector[P] log_sd = (kappa .* rep_vector(step, P) + rep_vector(log_ratio, P)) / -2;
    jacobian += sum(log_sd);
    w[:P] = drift .* rep_vector(expm1(-0.5 * step), P) + slope * shrunk
            + root * (q .* exp(log_sd)) + centre;
  }
  return w;
}
