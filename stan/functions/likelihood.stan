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

/** Shards `first` to `last` of that likelihood, when its rows are cut into `shards`. */
real shard_log_likelihood(array[] int ids, int first, int last, int shards, vector w,
                          data matrix Phi, data array[] int y, data matrix Phi_signed,
                          data vector count) {
  int a = 1 + ((first - 1) * rows(Phi)) %/% shards;
  int b = (last * rows(Phi)) %/% shards;
  int c = 1 + ((first - 1) * rows(count)) %/% shards;
  int d = (last * rows(count)) %/% shards;
  return rvm_log_likelihood(w, Phi[a:b], y[a:b], Phi_signed[c:d], count[c:d]);
}

/**
 * The same likelihood, summed over threads when there are several shards. The sum is
 * taken in a fixed order, so the draws do not depend on the number of threads.
 */
real sharded_log_likelihood(int shards, vector w, data matrix Phi, data array[] int y,
                            data matrix Phi_signed, data vector count) {
  if (shards == 1) {
    return rvm_log_likelihood(w, Phi, y, Phi_signed, count);
  }
  return reduce_sum_static(shard_log_likelihood, zeros_int_array(shards), 1, shards, w,
                           Phi, y, Phi_signed, count);
}

/**
 * When a large data set is thinned, a quadratic stands in for the rows left out, and
 * the draws are then corrected to the full likelihood. Otherwise it is empty.
 */
real remainder_log_likelihood(vector w, data matrix H, data vector h) {
  if (rows(h) == 0) {
    return 0;
  }
  return dot_product(w, h - 0.5 * (H * w));
}
