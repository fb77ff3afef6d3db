// log(T) = eta + aux[1] * log(E), with E standard exponential. Y holds the log of a time, and
// 1 if the life ended there or 0 if it was censored.
vector[N] error = (1 / aux[1]) * (col(Y, 1) - eta);
target += dot_product(count, col(Y, 2) .* error - exp(error))
          - log(aux[1]) * dot_product(count, col(Y, 2));
