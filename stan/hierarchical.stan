/*
 * The fully hierarchical Bayesian RVM of Wang, Sun and He (section 4).
 *
 *   y[i] ~ Family(offset[i] + Phi[i] * w, aux)                              (2.1)
 *   w[s] ~ Normal(0, variance 1 / alpha[s])                                 (4.1)
 *   log(alpha) ~ MultiNormal(mu 1, tau^2 ((1 - rho) I + rho 1 1'))          (4.2)
 *   rho  ~ Uniform(0, 1)                                                    (4.3)
 *   mu   ~ Uniform(low, high)   as in (4.3), or Normal(mean, sd)
 *   tau^-2 ~ Gamma(c, d)        as in (4.3), or tau ~ half-Normal(scale)
 *
 * (4.2) needs no covariance matrix. It is the law of
 *
 *   log(alpha[s]) = common + tau sqrt(1 - rho) z[s],   z[s] ~ Normal(0, 1),
 *   common ~ Normal(mu, tau sqrt(rho)).
 *
 * The paper's family is Bernoulli, with a logit link and no offset. Nor has it group terms,
 * which add Z * effects to the linear predictor: see functions/groups.stan. A family's scale
 * or dispersion may have a linear predictor too, Psi * v: see functions/noise.stan.
 * paper/hierarchical.stan is the paper's model alone, typed plainly.
 */
functions {
  #include functions/elementwise.stan
  #include functions/densities.stan
  #include functions/geometry.stan
  #include functions/hierarchical_geometry.stan
  #include functions/whitened.stan
  #include functions/groups.stan
  #include functions/noise.stan
}
data {
  int mu_is_uniform;
  array[2] real mu_prior;  // (low, high) or (mean, sd)
  int tau_is_gamma;
  real<lower=0> c;
  real<lower=0> d;
  real<lower=0> tau_scale;
  #include data/problem.stan
  #include data/geometry.stan
  #include data/groups.stan
  vector[S] determined;
  int squeeze;
  real estimate;     // of the common log precision, from the data alone,
  real information;  // and that estimate's precision
}
transformed data {
  matrix[R, S] Vt = V';
}
parameters {
  real u_mu;
  real u_rho;
  real u_tau;
  real u_common;
  array[I] real u_aux;
  array[C] real u_partial;
  vector[S] z;
  vector[P] q_fixed;
  vector[S] q;
  vector[G] q_effects;
  vector[M] q_noise;
}
transformed parameters {
  real rho = interval_jacobian(u_rho, 0, 1);
  real tau = tau_jacobian(u_tau, tau_is_gamma, d, tau_scale);
  real mu = mu_jacobian(u_mu, mu_is_uniform, mu_prior, rho * square(tau), estimate, information);
  real common = informed_normal_jacobian(u_common, mu, tau * sqrt(rho), estimate, information);
  array[A] real aux = auxiliary_jacobian(u_aux, aux_lower, aux_centre, aux_root);
  array[C] real partial = partial_jacobian(u_partial, partial_centre, partial_scale);
  vector[S] alpha;
  vector[P + S] w;
  vector[G] effects = q_effects;
  vector[M] v = noise_weights(q_noise, v_centre, v_root);
  {
    vector[S] excess = (tau * sqrt(1 - rho)) * z;
    alpha = exp(common + excess);                                          // (4.2)
    real log_ratio = log_curvature_ratio(u_aux, aux_power);
    real step = common - log_alpha_hat;
    vector[S] shrunk;
    if (whiten) {
      shrunk = whitened_jacobian(q, alpha, log_ratio, H, h);
    } else {
      vector[S] overflow;
      if (squeeze) {
        overflow = softplus(2 * (excess - 1.5)) / 2;  // A smooth max(excess - 1.5, 0).
        excess -= overflow;
      }
      shrunk = rotated_jacobian(local_spread_jacobian(q, excess, determined), step, log_ratio,
                                log_alpha_hat, V, Vt, lambda, kappa, pull, centre, drift);
      if (squeeze) {
        shrunk = squeezed_jacobian(shrunk, overflow);
      }
    }
    #include weights_and_effects.stan
  }
}
model {
  // rho is uniform, which adds nothing.                                      (4.3)
  mu ~ uniform_or_normal(mu_is_uniform, mu_prior);                         // (4.3)
  tau ~ gamma_precision_or_half_normal(tau_is_gamma, c, d, tau_scale);     // (4.3)
  common ~ normal_by_variance(mu, rho * square(tau));                      // (4.2)
  z ~ standard_normal();                                                   // (4.2)
  w[P + 1:] ~ normal_by_precision(alpha);                                  // (4.1)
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
  #include auxiliary_names.stan
}
