// y ~ Gamma with mean exp(eta) and coefficient of variation aux[1]. Y is log(y).
real shape = 1 / square(aux[1]);
vector[N] error = col(Y, 1) - eta;
target += shape * dot_product(count, error - exp(error))
          + sum(count) * (log(shape) * shape - lgamma(shape));
