// y ~ Poisson(exp(eta)). Y is y.
target += dot_product(count, col(Y, 1) .* eta - exp(eta));
