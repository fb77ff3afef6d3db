/*
 * The likelihood, whatever the family. family_lpdf calls the one in families/.
 *
 * There and in geometry.stan, vectors go through exp and log alone, which use the processor's
 * vector instructions. The library's densities do not. Nor do log1p and lmultiply, into
 * which stanc would rewrite log(1 + x) and c * log(x).
 */

// <complete>
/** The log likelihood of shards `first` to `last`, when the rows are cut into `shards`. */
real shard_log_likelihood(array[] int ids, int first, int last, int shards, data matrix Y,
                          data int family, data matrix Phi, data vector offsets,
                          array[] real w, data array[,] int effect, data matrix Z,
                          array[] real aux, data vector count) {
  int a = 1 + ((first - 1) * rows(Phi)) %/% shards;
  int b = (last * rows(Phi)) %/% shards;
  return family_lpdf(Y[a:b] | family, Phi[a:b], offsets[a:b], to_vector(w),
                     to_vector(w[1:0]), effect, Z, aux, count[a:b]);
}

// </complete>
/**
 * With several shards the rows are summed over threads, in a fixed order, so the draws do
 * not depend on the number of threads. With group terms there is one shard.
 */
real likelihood_lpdf(data matrix Y, data int family, data matrix Phi, data vector offsets,
                     vector w, vector effects, data array[,] int effect, data matrix Z,
                     array[] real aux, data vector count, data int shards) {
  real total;
  // <complete>
  if (shards > 1) {
    // Were w indexed or passed whole, stanc would give up whole-vector derivatives.
    array[rows(w)] real scalars;
    for (s in 1:rows(w)) {
      real weight = sum(segment(w, s, 1));
      scalars[s] = weight;
    }
    total = reduce_sum_static(shard_log_likelihood, zeros_int_array(shards), 1, shards, Y,
                              family, Phi, offsets, scalars, effect, Z, aux, count);
  } else
  // </complete>
  {
    total = family_lpdf(Y | family, Phi, offsets, w, effects, effect, Z, aux, count);
  }
  return total;
}

/**
 * exp(h'w - w'Hw / 2), which stands in for the rows that a subsample omits. The draws are
 * then corrected to the full likelihood. With no subsample, h is empty.
 */
real omitted_rows_lpdf(vector w, data matrix H, data vector h) {
  real total = 0;
  if (rows(h) > 0) {
    total = dot_product(h, w) - 0.5 * sum(w .* (H * w));
  }
  return total;
}
