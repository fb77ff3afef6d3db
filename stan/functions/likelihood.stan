/*
 * The likelihood of each family, given the linear predictor Phi * w. A row counts `count`
 * times: equal rows are merged, and case weights need not be whole.
 *
 *   family 1, Bernoulli (2.1)   Y is -1 or 1
 *   family 2, categorical       Y marks the row's class; w holds each column's K weights in turn
 *   family 3, Gaussian          Y is the response, with noise sigma
 *   family 4, Student-t         the same, with nu degrees of freedom
 *
 * Each squared residual has jitter^2 added, so that noise-free data still give a proper
 * posterior.
 *
 * Here and in geometry.stan, vectors go through exp and log alone, which use the processor's
 * vector instructions. The library's densities do not. Nor do log1p and lmultiply, into
 * which stanc would rewrite log(1 + x) and c * log(x).
 */

/** The part of the log likelihood that is a sum over rows. */
real row_terms(data int family, vector w, real sigma, real nu, data matrix Phi,
               data matrix Y, data vector count, data real jitter) {
  vector[rows(Y)] one = ones_vector(rows(Y));
  real total;
  if (family == 1) {
    total = -dot_product(count, log(one + exp(-col(Y, 1) .* (Phi * w))));
  } else if (family == 2) {
    int K = cols(Y);
    matrix[cols(Phi), K] W;
    for (k in 1:K) {
      W[:, k] = w[linspaced_int_array(cols(Phi), k, rows(w) - K + k)];
    }
    matrix[rows(Y), K] f = Phi * W;
    vector[rows(Y)] own = (f .* Y) * ones_vector(K);
    matrix[rows(Y), K] odds = exp(f - own * ones_row_vector(K));
    total = -dot_product(count, log(odds * ones_vector(K)));
  } else {
    vector[rows(Y)] squares = square(col(Y, 1) - Phi * w);
    if (family == 3) {
      total = -0.5 * dot_product(count, squares) / sigma ^ 2;
    } else {
      total = -0.5 * (nu + 1)
              * dot_product(count, log(one + (squares + jitter ^ 2) / (nu * sigma ^ 2)));
    }
  }
  return total;
}

/** The rest of one observation's log likelihood, which depends on the noise alone. */
real noise_terms(data int family, real sigma, real nu, data real jitter) {
  real total = 0;
  if (family == 3) {
    total = -log(sigma) - 0.5 * (jitter / sigma) ^ 2;
  } else if (family == 4) {
    total = lgamma((nu + 1) / 2) - lgamma(nu / 2) - 0.5 * log(nu) - log(sigma);
  }
  return total;
}

/** row_terms for shards `first` to `last`, when the rows are cut into `shards`. */
real shard_terms(array[] int ids, int first, int last, int shards, data int family,
                 array[] real w, real sigma, real nu, data matrix Phi, data matrix Y,
                 data vector count, data real jitter) {
  int a = 1 + ((first - 1) * rows(Phi)) %/% shards;
  int b = (last * rows(Phi)) %/% shards;
  return row_terms(family, to_vector(w), sigma, nu, Phi[a:b], Y[a:b], count[a:b], jitter);
}

/**
 * row_terms, summed over threads when there are several shards. The sum is taken in a
 * fixed order, so the draws do not depend on the number of threads.
 *
 * Threads get w through scalars. Were it indexed or passed whole, stanc would give up
 * whole-vector derivatives in all of the program.
 */
real sharded_row_terms(data int shards, data int family, vector w, real sigma, real nu,
                       data matrix Phi, data matrix Y, data vector count, data real jitter) {
  real total;
  if (shards == 1) {
    total = row_terms(family, w, sigma, nu, Phi, Y, count, jitter);
  } else {
    array[rows(w)] real apart;
    for (s in 1:rows(w)) {
      real weight = sum(segment(w, s, 1));
      apart[s] = weight;
    }
    total = reduce_sum_static(shard_terms, zeros_int_array(shards), 1, shards, family, apart,
                              sigma, nu, Phi, Y, count, jitter);
  }
  return total;
}

/**
 * When a large data set is thinned, a quadratic stands in for the rows left out, and
 * the draws are then corrected to the full likelihood. Otherwise it is empty.
 */
real remainder_terms(vector w, data matrix H, data vector h) {
  real total = 0;
  if (rows(h) > 0) {
    total = dot_product(w, h - 0.5 * (H * w));
  }
  return total;
}

/**
 * The prior of t = (log sigma, log(nu - 1)), for a response in units of its own sd:
 * sigma ~ Exponential(1) and nu - 1 ~ Gamma(2, 0.1). It is constant in what is not sampled.
 */
real noise_lpdf(array[] real t) {
  return exponential_lpdf(exp(t[1]) | 1) + gamma_lpdf(exp(t[2]) | 2, 0.1) + t[1] + t[2];
}
