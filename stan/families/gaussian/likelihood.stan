// y ~ Normal(eta, aux[1]). Y holds y, and a jitter that is added in quadrature to each
// residual, so that noise-free data still give a proper posterior.
vector[N] squares = square(col(Y, 1) - eta) + square(col(Y, 2));
target += -0.5 * dot_product(count, squares) / square(aux[1]) - log(aux[1]) * sum(count);
