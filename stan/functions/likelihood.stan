/**
 * The likelihood (2.1), with y in {0, 1}.
 *
 * Rows that count once go through Stan's GLM. Rows that count more or less than once
 * (equal rows merged, or case weights) come separately, each multiplied by its
 * 2y - 1 so that its likelihood is inv_logit(row * w).
 */
real rvm_log_likelihood(vector w, data matrix Phi, data array[] int y,
                        data matrix Phi_signed, data vector count) {
  real total = bernoulli_logit_glm_lpmf(y | Phi, 0, w);
  if (rows(count) > 0) {
    total += dot_product(count, log_inv_logit(Phi_signed * w));
  }
  return total;
}
