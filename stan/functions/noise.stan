/*
 * Noise that varies: the log of a family's scale or dispersion has a linear predictor of its own.
 */

/** The weights of that predictor, from standard normal coordinates. The Jacobian is constant. */
vector noise_weights(vector q, data vector centre, data matrix root) {
  vector[rows(q)] v = q;
  if (rows(q) > 0) {
    v = root * q + centre;
  }
  return v;
}

/** The log of each row's dispersion, where a typical row's is `typical`. */
vector log_dispersions(real typical, data vector offsets, data matrix Psi, vector v) {
  vector[rows(offsets)] logs = rep_vector(log(typical), rows(offsets)) + offsets;
  if (rows(v) > 0) {
    logs += Psi * v;
  }
  return logs;
}
