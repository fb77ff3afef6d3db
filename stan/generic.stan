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
 * which add Z * effects to the linear predictor: see functions/groups.stan.
 */
functions {
  #include functions/linear_predictor.stan
  #include families
  #include functions/likelihood.stan
  #include functions/priors.stan
  #include functions/geometry.stan
  #include functions/generic_geometry.stan
  // <groups>
  #include functions/groups.stan
  // </groups>
}
data {
  real<lower=0> a;
  real<lower=0> b;
  #include data/problem.stan
  #include data/geometry.stan
  // <groups>
  #include data/groups.stan
  // </groups>
  vector[S] stretch;
}
transformed data {
  matrix[R, S] Vt = V';
}
parameters {
  array[I] real u_aux;
  vector[P] q_fixed;
  vector[S] q;
  vector[G] q_effects;
}
transformed parameters {
  array[A] real aux = auxiliary_jacobian(u_aux, aux_lower, aux_centre, aux_root);
  vector[P + S] w;
  vector[G] effects = q_effects;
  {
    real log_ratio = log_curvature_ratio(u_aux, aux_power);
    vector[P] e_fixed = following(q_fixed, u_aux, fixed_by_aux);
    // <groups>
    if (T > 0) {
      e_fixed = widened_jacobian(e_fixed, log_ratio, aux, aux_centre, fixed_share);
    }
    // </groups>
    w = weights_jacobian(
        e_fixed, q, log_ratio, stretch,
        whiten, H, h, log_alpha_hat, V, Vt, lambda, kappa, pull, centre, drift,
        fixed_centre, fixed_drift, fixed_slope, fixed_kappa, fixed_root);
    // <groups>
    if (T > 0) {
      effects = effects_jacobian(q_effects, group_pull - group_coupling * w, log_ratio, aux, first,
                                 group_lambda, ties, tie_columns, tie_starts);
    }
    // </groups>
  }
}
model {
  w[P + 1:] ~ student_t_by_gamma(a, b);                                    // (3.2)
  w[:P] ~ normal_by_sd(fixed_mean, fixed_sd);
  aux ~ shifted_gamma(aux_lower, aux_shape, aux_rate);
  // <groups>
  if (T > 0) {  // Even a term of 0 would change the rounding of the sum.
    effects ~ normal_by_term(aux, first);
  }
  // </groups>
  Y ~ likelihood(family, Phi, offsets, w, effects, effect, Z, aux, count, shards);  // (2.1)
  w ~ omitted_rows(omitted_H, omitted_h);
}
generated quantities {
  array[S] real alpha = gamma_rng(a + 0.5, b + square(tail(w, S)) / 2);    // (3.4)
  #include auxiliary_names
}
