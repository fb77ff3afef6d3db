/*
 * The generic Bayesian RVM of Wang, Sun and He (section 3).
 *
 *   y[i]     ~ Family(offset[i] + Phi[i] * w, aux)                          (2.1)
 *   w[s]     ~ Normal(0, variance 1 / alpha[s])                             (2.2)
 *   alpha[s] ~ Gamma(shape a, rate b)                                       (3.1)
 *
 * alpha integrates out, so w is sampled under its marginal and alpha drawn afterwards:
 *
 *   w[s]            ~ Student-t(2a, 0, sqrt(b / a))                         (3.2)
 *   alpha[s] | w[s] ~ Gamma(a + 1/2, b + w[s]^2 / 2)                        (3.4)
 *
 * The paper's family is Bernoulli, with a logit link and no offset. Nor has it group terms,
 * which add Z * effects to the linear predictor: see functions/groups.stan. A family's scale
 * or dispersion may have a linear predictor too, Psi * v: see functions/noise.stan.
 * paper/generic.stan is the paper's model alone, typed plainly.
 */
functions {
  #include functions/elementwise.stan
  #include functions/densities.stan
  #include functions/geometry.stan
  #include functions/whitened.stan
  #include functions/groups.stan
  #include functions/noise.stan
}
data {
  real<lower=0> a;
  real<lower=0> b;
  #include data/problem.stan
  #include data/geometry.stan
  #include data/groups.stan
  vector[S] stretch;
}
transformed data {
  matrix[R, S] Vt = V';
}
parameters {
  array[I] real u_aux;
  array[C] real u_partial;
  vector[P] q_fixed;
  vector[S] q;
  vector[G] q_effects;
  vector[M] q_noise;
}
transformed parameters {
  array[A] real aux = auxiliary_jacobian(u_aux, aux_lower, aux_centre, aux_root);
  array[C] real partial = partial_jacobian(u_partial, partial_centre, partial_scale);
  vector[P + S] w;
  vector[G] effects = q_effects;
  vector[M] v = noise_weights(q_noise, v_centre, v_root);
  {
    real log_ratio = log_curvature_ratio(u_aux, aux_power);
    real step = 0;  // There is no common precision to move.
    vector[S] e = stretched_jacobian(q, stretch);
    vector[S] shrunk;
    if (whiten) {
      shrunk = whitened_jacobian(e, rep_vector(exp(log_alpha_hat + step), S), log_ratio, H, h);
    } else {
      shrunk = rotated_jacobian(e, step, log_ratio, log_alpha_hat, V, Vt, lambda, kappa, pull,
                                centre, drift);
    }
    #include weights_and_effects.stan
  }
}
model {
  w[P + 1:] ~ student_t_by_gamma(a, b);                                    // (3.2)
  w[:P] ~ normal_by_sd(fixed_mean, fixed_sd);
  aux ~ shifted_gamma(aux_lower, aux_shape, aux_rate);
  v ~ normal_by_sd(zeros_vector(M), v_sd);
  partial ~ lkj_by_vine(pair_shape);
  effects ~ normal_by_term(aux, partial, pairs, first);
  vector[N] eta;  // The linear predictor. A softmax works out its own K.
  if (K == 1) {
    eta = plus_group_effects(offsets + Phi * w, effects, effect, Z);
  }
  // (2.1)
  #include likelihood.stan
  w ~ omitted_rows(omitted_H, omitted_h);
}
generated quantities {
  array[S] real alpha = gamma_rng(a + 0.5, b + square(tail(w, S)) / 2);    // (3.4)
  #include auxiliary_names.stan
}
