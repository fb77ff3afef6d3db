// y ~ Student-t(aux[2], eta, aux[1]). Y holds y and a jitter, as for the Gaussian.
real spread = aux[2] * square(aux[1]);
vector[N] squares = square(col(Y, 1) - eta) + square(col(Y, 2));
target += -0.5 * (aux[2] + 1) * dot_product(count, log(ones_vector(N) + squares / spread))
          + sum(count) * (lgamma((aux[2] + 1) / 2) - lgamma(aux[2] / 2) - 0.5 * log(spread));
