// P(y = 1) = inv_logit(eta), the paper's (2.1). Y is -1 or 1.
target += -dot_product(count, softplus(-col(Y, 1) .* eta));
