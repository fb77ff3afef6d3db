// log H(t) = eta + baseline(t), where H is the cumulative hazard. aux holds the baseline's slope in
// log t at each knot. Y holds 1 if the life ended or 0 if it was censored; then each slope's part
// in the baseline; then its part in the baseline's own slope.
int knots = (J - 1) %/% 2;
vector[N] log_hazard = eta;
vector[N] slope = zeros_vector(N);
for (j in 1:knots) {
  vector[N] at_knot = rep_vector(aux[j], N);
  log_hazard += col(Y, 1 + j) .* at_knot;
  slope += col(Y, 1 + knots + j) .* at_knot;
}
target += dot_product(count, col(Y, 1) .* (log_hazard + log(slope)) - exp(log_hazard));
