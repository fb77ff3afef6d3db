// P(y <= k) = inv_logit(c[k] - eta), where aux holds the gaps between the cutpoints c.
// Y's first two columns say whether a row's grade has a cutpoint below it, and one above.
// The next have each gap's coefficient in the cutpoint above; the last mark the grade's own gap.
int gaps = (J - 2) %/% 2;
vector[N] above = eta;
vector[N] below = eta;
for (j in 1:gaps) {
  vector[N] gap = rep_vector(aux[j], N);
  above -= col(Y, 2 + j) .* gap;
  below -= (col(Y, 2 + j) - col(Y, 2 + gaps + j)) .* gap;
  target += log1m_exp(-aux[j]) * dot_product(count, col(Y, 2 + gaps + j));
}
target += -dot_product(count .* col(Y, 1), softplus(-below))
          - dot_product(count .* col(Y, 2), softplus(above));
