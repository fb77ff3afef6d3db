// P(y = k) = softmax(logits)[k]. Y has a column for each class, with 1 in the row's own.
matrix[cols(Phi), K] W;
for (k in 1:K) {
  W[:, k] = w[linspaced_int_array(cols(Phi), k, rows(w) - K + k)];
}
matrix[N, K] logits = Phi * W;
// Each row's largest logit is subtracted, so that exp cannot overflow.
vector[N] largest = col(logits, 1);
for (k in 2:K) {
  largest = larger(largest, col(logits, k));
}
matrix[N, K] shifted = logits - largest * ones_row_vector(K);
target += dot_product(count, (shifted .* Y) * ones_vector(K) - log(exp(shifted) * ones_vector(K)));
