// y ~ Student-t(aux[2], eta, sigma). Y holds y and a jitter, as for the Gaussian.
vector[N] log_sigma = log_dispersions(aux[1], noise_offsets, Psi, v);
vector[N] squares = (square(col(Y, 1) - eta) + square(col(Y, 2))) .* exp(-2 * log_sigma);
target += -0.5 * (aux[2] + 1) * dot_product(count, log(ones_vector(N) + squares / aux[2]))
          - dot_product(count, log_sigma)
          + sum(count) * (lgamma((aux[2] + 1) / 2) - lgamma(aux[2] / 2) - 0.5 * log(aux[2]));
