// y ~ Beta(m phi, (1 - m) phi), with mean m = inv_logit(eta) and phi = 1 / dispersion^2.
// Y holds log(y) and log(1 - y). lgamma(x) is taken as lgamma(1 + x) - log(x), since a shape
// may underflow.
vector[N] log_phi = -2 * log_dispersions(aux[1], noise_offsets, Psi, v);
vector[N] log_second = log_phi - softplus(eta);
vector[N] log_first = log_second + eta;
vector[N] first_shape = exp(log_first);
vector[N] second_shape = exp(log_second);
target += dot_product(count, lgamma(exp(log_phi))
                             + log_first - lgamma(ones_vector(N) + first_shape)
                             + log_second - lgamma(ones_vector(N) + second_shape)
                             + col(Y, 1) .* first_shape + col(Y, 2) .* second_shape);
