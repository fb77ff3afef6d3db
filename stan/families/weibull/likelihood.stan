// log(T) = eta + scale * log(E), with E standard exponential. Y holds the log of a time, and
// 1 if the life ended there or 0 if it was censored.
vector[N] log_scale = log_dispersions(aux[1], noise_offsets, Psi, v);
vector[N] error = (col(Y, 1) - eta) .* exp(-log_scale);
target += dot_product(count, col(Y, 2) .* (error - log_scale) - exp(error));
