/** P(y = k) = softmax(eta)[k]. Y has a column for each class, and marks the row's own. */
real categorical_family_lpdf(data matrix Y, data matrix Phi, vector w, data vector count) {
  int K = cols(Y);
  matrix[cols(Phi), K] W;
  for (k in 1:K) {
    W[:, k] = w[linspaced_int_array(cols(Phi), k, rows(w) - K + k)];
  }
  matrix[rows(Y), K] eta = Phi * W;
  vector[rows(Y)] own = (eta .* Y) * ones_vector(K);
  matrix[rows(Y), K] odds = exp(eta - own * ones_row_vector(K));
  return -dot_product(count, log(odds * ones_vector(K)));
}
