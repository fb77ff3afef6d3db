// y ~ Normal(eta, sigma). Y holds y, and a jitter that is added in quadrature to each
// residual, so that noise-free data still give a proper posterior.
vector[N] log_sigma = log_dispersions(aux[1], noise_offsets, Psi, v);
vector[N] squares = (square(col(Y, 1) - eta) + square(col(Y, 2))) .* exp(-2 * log_sigma);
target += -dot_product(count, 0.5 * squares + log_sigma);
