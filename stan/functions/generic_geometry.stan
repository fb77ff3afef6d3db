/*
 * The change of variables for the weights of generic.stan. See geometry.stan.
 */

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

/** All the weights. */
vector weights_jacobian(
    vector q_fixed, vector q, real log_ratio, data vector stretch,
    data int whiten, data matrix H, data vector h, data real log_alpha_hat,
    data matrix V, data matrix Vt, data vector lambda, data vector kappa, data vector pull,
    data vector centre, data vector drift, data vector fixed_centre, data vector fixed_drift,
    data matrix fixed_slope, data vector fixed_kappa, data matrix fixed_root) {
  vector[rows(q)] e = stretched_jacobian(q, stretch);
  vector[rows(q)] shrunk;
  // <complete>
  if (whiten) {
    shrunk = whitened_jacobian(e, rep_vector(exp(log_alpha_hat), rows(q)), log_ratio, H, h);
  } else
  // </complete>
  {
    shrunk = rotated_jacobian(e, 0, log_ratio, log_alpha_hat, V, Vt, lambda, kappa, pull,
                              centre, drift);
  }
  return with_fixed_jacobian(q_fixed, shrunk, 0, log_ratio, fixed_centre, fixed_drift,
                             fixed_slope, fixed_kappa, fixed_root);
}
