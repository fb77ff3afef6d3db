/*
 * Group effects b: their prior, and their changes of variables. See geometry.stan.
 *
 * Term t has the effects from first[t] up to first[t + 1]. The terms' sds are the last of aux.
 *
 * Correlated terms are multivariate normal within each group. That is written as each term
 * given the later ones, through the partial correlations of a C-vine (Lewandowski, Kurowicka and
 * Joe, 2009). Each of `pairs` is an earlier term and a later one, with the later ones falling.
 */

/** The LKJ density of the correlations, in their partial correlations. */
real lkj_by_vine_lpdf(array[] real partial, data array[] real shape) {
  real total = 0;
  for (c in 1:size(partial)) {
    total += log(1 - square(partial[c])) * (shape[c] - 1);
  }
  return total;
}

/** Partial correlations, as tanh(centre + scale u). */
array[] real partial_jacobian(array[] real u, data array[] real centre,
                              data array[] real scale) {
  array[size(u)] real partial;
  for (c in 1:size(u)) {
    partial[c] = 1 - 2 / (exp(2 * (centre[c] + scale[c] * u[c])) + 1);
    jacobian += log(1 - square(partial[c]));
  }
  return partial;
}

/** The variance of each of the T terms' effects, given the later terms'. */
array[] real conditional_variances(array[] real aux, array[] real partial,
                                   data array[,] int pairs, data int T) {
  array[T] real variance;
  for (t in 1:T) {
    variance[t] = square(aux[size(aux) - T + t]);
  }
  for (c in 1:size(pairs)) {
    variance[pairs[c, 1]] *= 1 - square(partial[c]);
  }
  return variance;
}

/** The mean of each effect, given the later terms' effects in its group. */
vector conditional_means(vector b, array[] real aux, array[] real partial,
                         data array[,] int pairs, data array[] int first) {
  int T = size(first) - 1;
  array[T] real variance = conditional_variances(aux, partial, pairs[1:0], T);
  vector[rows(b)] means = 0.0 * b;
  for (c in 1:size(pairs)) {
    int t = pairs[c, 1];
    int s = pairs[c, 2];
    int n = first[t + 1] - first[t];
    real slope = partial[c] * sqrt(variance[t] / variance[s]);
    vector[n] moved = segment(means, first[t], n)
                      + slope * (segment(b, first[s], n) - segment(means, first[s], n));
    means[first[t]:first[t + 1] - 1] = moved;
    variance[t] *= 1 - square(partial[c]);
  }
  return means;
}

/** eta plus Z b. In term t, row i has Z[i, t] times b[effect[t, i]]. */
vector plus_group_effects(vector eta, vector b, data array[,] int effect, data matrix Z) {
  vector[rows(eta)] total = eta;
  for (t in 1:size(effect)) {
    total += col(Z, t) .* b[effect[t]];
  }
  return total;
}

/** A group's effects are normal about 0, with the terms' sds and any correlations. */
real normal_by_term_lpdf(vector b, array[] real aux, array[] real partial,
                         data array[,] int pairs, data array[] int first) {
  int T = size(first) - 1;
  real total = 0;
  if (T > 0) {
    array[T] real variance = conditional_variances(aux, partial, pairs, T);
    vector[rows(b)] e = b - conditional_means(b, aux, partial, pairs, first);
    for (t in 1:T) {
      int n = first[t + 1] - first[t];
      total += -0.5 * (dot_self(segment(e, first[t], n)) / variance[t] + log(variance[t]) * n);
    }
  }
  return total;
}

/**
 * The effects, from their approximate posterior given the weights and the sds. Each has the
 * likelihood exp(pull b - lambda b^2 / 2), so it is non-centred where its group says little
 * and centred where it says much.
 *
 * The sparse `ties` lessen an effect's pull by those of the terms with fewer groups, and its
 * prior mean follows any later terms that it is correlated with. Each pass settles one more term.
 */
vector effects_jacobian(vector q, vector pull, real log_ratio, array[] real aux,
                        array[] real partial, data array[,] int pairs, data array[] int first,
                        data vector lambda, data vector ties, data array[] int columns,
                        data array[] int starts) {
  int T = size(first) - 1;
  int G = rows(q);
  array[T] real variance = conditional_variances(aux, partial, pairs, T);
  vector[G] prior;
  for (t in 1:T) {
    prior[first[t]:first[t + 1] - 1] = rep_vector(1 / variance[t], first[t + 1] - first[t]);
  }
  vector[G] ratio = rep_vector(exp(log_ratio), G);
  vector[G] log_sd = log(lambda .* ratio + prior) / -2;
  vector[G] sd = exp(log_sd);
  jacobian += sum(log_sd);
  vector[G] gain = square(sd) .* ratio;
  vector[G] alone = gain .* pull + sd .* q;
  vector[G] b = alone;
  for (t in 2:T) {
    vector[G] tied = csr_matrix_times_vector(G, G, ties, columns, starts, b);
    vector[G] means = conditional_means(b, aux, partial, pairs, first);
    b = alone - gain .* tied + square(sd) .* prior .* means;
  }
  return b;
}

/**
 * The fixed-prior weights' coordinates. Along each axis, a `share` of their variance is that
 * of the groups' mean effect. It follows the term's sd, and not the noise.
 */
vector widened_jacobian(vector q, real log_ratio, array[] real aux, data array[] real centre,
                        data matrix share) {
  int T = cols(share);
  vector[rows(q)] variance = rep_vector(0 * log_ratio + 1, rows(q));
  for (t in 1:T) {
    int j = size(aux) - T + t;
    real growth = square(aux[j]) * exp(log_ratio - 2 * centre[j]);
    variance += col(share, t) .* rep_vector(growth - 1, rows(q));
  }
  vector[rows(q)] log_sd = log(variance) / 2;
  jacobian += sum(log_sd);
  return q .* exp(log_sd);
}
