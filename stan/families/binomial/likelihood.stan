// Each trial succeeds with probability inv_logit(eta). Y holds successes and failures.
target += dot_product(count .* col(Y, 1), eta)
          - dot_product(count .* (col(Y, 1) + col(Y, 2)), softplus(eta));
