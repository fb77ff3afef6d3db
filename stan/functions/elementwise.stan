/*
 * Functions of whole vectors that cannot overflow. They go through abs, exp and log where they
 * can, which use the processor's vector instructions. Stan's log1p_exp and fmax do not.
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

/**
 * log P(Z > z) for a standard normal Z, plus log(2). erfc underflows soon after z = 30, so from
 * there the tail goes on by its asymptote, exp(-z^2 / 2) / z.
 */
vector log_normal_tail(vector z) {
  vector[rows(z)] excess = z - rep_vector(30, rows(z));
  excess = 0.5 * (excess + abs(excess));
  return log(erfc(sqrt(0.5) * (z - excess))) - excess .* (z - 0.5 * excess)
         - log(ones_vector(rows(z)) + (1.0 / 30) * excess);
}
