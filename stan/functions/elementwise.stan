/*
 * Functions of whole vectors that cannot overflow. They go through abs, exp and log alone,
 * which use the processor's vector instructions. Stan's log1p_exp and fmax do not.
 */

/** The larger of a[i] and b[i]. */
vector larger(vector a, vector b) {
  return 0.5 * (a + b + abs(a - b));
}

/** log(1 + exp(x)), as max(x, 0) + log(1 + exp(-|x|)). */
vector softplus(vector x) {
  vector[rows(x)] magnitude = abs(x);
  return 0.5 * (x + magnitude) + log(ones_vector(rows(x)) + exp(-magnitude));
}
