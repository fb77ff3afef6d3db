/**
 * P(y <= k) = inv_logit(c[k] - eta), where aux holds the gaps between the cutpoints c.
 *
 * Y says whether a row's grade has a cutpoint below it, and one above. Then it has each gap's
 * coefficient in the one above, and then marks the grade's own gap.
 */
real ordinal_family_lpdf(data matrix Y, vector eta, array[] real aux, data vector count) {
  int gaps = (cols(Y) - 2) %/% 2;
  vector[rows(Y)] one = ones_vector(rows(Y));
  vector[rows(Y)] above = eta;
  vector[rows(Y)] below = eta;
  real widths = 0;
  for (j in 1:gaps) {
    vector[rows(Y)] gap = rep_vector(aux[j], rows(Y));
    above -= col(Y, 2 + j) .* gap;
    below -= (col(Y, 2 + j) - col(Y, 2 + gaps + j)) .* gap;
    widths += log1m_exp(-aux[j]) * dot_product(count, col(Y, 2 + gaps + j));
  }
  return widths - dot_product(count .* col(Y, 1), log(one + exp(-below)))
         - dot_product(count .* col(Y, 2), log(one + exp(above)));
}
