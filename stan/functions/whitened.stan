/**
 * Whitened geometry: weights with prior precisions alpha. See geometry.stan.
 *
 * With L L' = H + diag(alpha), the approximate posterior is normal with mean
 * (L L') \ h and precision L L'. This follows every alpha[s], at O(S^3).
 */
vector whitened_jacobian(vector e, vector alpha, real log_ratio, data matrix H, data vector h) {
  int S = rows(e);
  matrix[S, S] precision = H .* rep_matrix(exp(log_ratio), S, S)
                           + diag_post_multiply(identity_matrix(S), alpha);
  matrix[S, S] L = cholesky_decompose(precision);
  jacobian += -sum(log(diagonal(L)));
  return mdivide_left_spd(precision, L * e + h .* rep_vector(exp(log_ratio), S));
}
