/*
 * Group effects b: their prior, and their changes of variables. See geometry.stan.
 *
 * Term t has the effects from first[t] up to first[t + 1]. The terms' sds are the last of aux.
 */

/** eta plus Z b. In term t, row i has Z[i, t] times b[effect[t, i]]. */
vector plus_group_effects(vector eta, vector b, data array[,] int effect, data matrix Z) {
  vector[rows(eta)] total = eta;
  for (t in 1:size(effect)) {
    total += col(Z, t) .* b[effect[t]];
  }
  return total;
}

/** Each effect is Normal(0, its term's sd). */
real normal_by_term_lpdf(vector b, array[] real aux, data array[] int first) {
  int T = size(first) - 1;
  real total = 0;
  for (t in 1:T) {
    real sd = aux[size(aux) - T + t];
    int effects = first[t + 1] - first[t];
    total += -0.5 * dot_self(segment(b, first[t], effects)) / square(sd) - log(sd) * effects;
  }
  return total;
}

/**
 * The effects, from their approximate posterior given the weights and the sds. Each has the
 * likelihood exp(pull b - lambda b^2 / 2), so it is non-centred where its group says little
 * and centred where it says much.
 *
 * The sparse `ties` lessen an effect's pull by those of the terms with fewer groups. Each pass
 * settles one more term.
 */
vector effects_jacobian(vector q, vector pull, real log_ratio, array[] real aux,
                        data array[] int first, data vector lambda, data vector ties,
                        data array[] int columns, data array[] int starts) {
  int T = size(first) - 1;
  int G = rows(q);
  vector[G] prior;
  for (t in 1:T) {
    prior[first[t]:first[t + 1] - 1]
        = rep_vector(1 / square(aux[size(aux) - T + t]), first[t + 1] - first[t]);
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
    b = alone - gain .* tied;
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
