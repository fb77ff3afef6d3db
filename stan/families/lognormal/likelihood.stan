// log(T) ~ Normal(eta, sigma). Y holds the log of a time, and 1 if the life ended there or 0 if
// it was censored. A response with no censoring is sampled as a Gaussian's, by its log.
vector[N] log_sigma = log_dispersions(aux[1], noise_offsets, Psi, v);
vector[N] error = (col(Y, 1) - eta) .* exp(-log_sigma);
target += dot_product(count .* (1 - col(Y, 2)), log_normal_tail(error))
          - dot_product(count .* col(Y, 2), 0.5 * square(error) + log_sigma);
