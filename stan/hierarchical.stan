/*
 * The fully hierarchical Bayesian RVM of Wang, Sun and He (section 4).
 *
 *   y[i] ~ Family(offset[i] + Phi[i] * w, aux)                              (2.1)
 *   w[s] ~ Normal(0, variance 1 / alpha[s]),   eta = log(alpha)             (4.1)
 *   eta  ~ MultiNormal(mu 1, tau^2 ((1 - rho) I + rho 1 1'))                (4.2)
 *   rho  ~ Uniform(0, 1)                                                    (4.3)
 *   mu   ~ Uniform(low, high)   as in (4.3), or Normal(mean, sd)
 *   tau^-2 ~ Gamma(c, d)        as in (4.3), or tau ~ half-Normal(scale)
 *
 * (4.2) needs no covariance matrix. It is the law of
 *
 *   eta[s] = common + tau sqrt(1 - rho) z[s],   z[s] ~ Normal(0, 1),
 *   common ~ Normal(mu, tau sqrt(rho)).
 *
 * The paper has no lines (F = 0). A line's z[s] is multiplied by line_spread, so that tau
 * also says how far the features differ in relevance.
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
  #include functions/hierarchical_geometry.stan
  // <groups>
  #include functions/groups.stan
  // </groups>
}
data {
  int mu_is_uniform;
  array[2] real mu_prior;  // (low, high) or (mean, sd)
  int tau_is_gamma;
  real<lower=0> c;
  real<lower=0> d;
  real<lower=0> tau_scale;
  real<lower=0> line_spread;
  #include data/problem.stan
  #include data/geometry.stan
  // <groups>
  #include data/groups.stan
  // </groups>
  vector[S - F] determined;
  int squeeze;
  real estimate;     // of the common log precision, from the data alone,
  real information;  // and that estimate's precision
  #include data/line_geometry.stan
}
transformed data {
  matrix[R, S - F] Vt = V';
  matrix[Q, F] line_Ut = line_U';
}
parameters {
  real u_mu;
  real u_rho;
  real u_tau;
  real u_common;
  array[I] real u_aux;
  vector[S - F] z;
  vector[F] u_line;
  vector[P] q_fixed;
  vector[S - F] q;
  vector[F] q_line;
  vector[G] q_effects;
}
transformed parameters {
  real rho = interval_jacobian(spread_centre[1] + spread_root[1] * u_rho, 0, 1);
  real tau = tau_jacobian(spread_centre[2] + spread_root[2] * u_rho + spread_root[3] * u_tau,
                          tau_is_gamma, d, tau_scale);
  real mu = mu_jacobian(u_mu, mu_is_uniform, mu_prior, rho * square(tau), estimate, information);
  real common = informed_normal_jacobian(u_common, mu, tau * sqrt(rho), estimate, information);
  array[A] real aux = auxiliary_jacobian(u_aux, aux_lower, aux_centre, aux_root);
  real own_sd = tau * sqrt(1 - rho);
  vector[F] z_line = informed_standard_normal_jacobian(
      u_line, common, line_spread * own_sd, line_estimate, line_information);
  vector[S] alpha;
  vector[P + S] w;
  vector[G] effects = q_effects;
  {
    vector[S - F] excess = own_sd * z;
    vector[F] line_alpha = exp(common + (line_spread * own_sd) * z_line);  // (4.2)
    alpha[:S - F] = exp(common + excess);                                  // (4.2)
    alpha[S - F + 1:] = line_alpha;
    real log_ratio = log_curvature_ratio(u_aux, aux_power);
    vector[F] lines = lines_jacobian(q_line, line_alpha, log_ratio, line_lambda, line_pull,
                                     line_U, line_Ut, line_gain);
    vector[P] e_fixed = following(q_fixed, u_aux, fixed_by_aux);
    // <groups>
    if (T > 0) {
      e_fixed = widened_jacobian(e_fixed, log_ratio, aux, aux_centre, fixed_share);
    }
    // </groups>
    w = weights_jacobian(
        e_fixed, q, lines, line_coupling * (lines - line_centre), log_ratio, common, excess,
        determined, squeeze, whiten, H, h, log_alpha_hat, V, Vt, lambda, kappa, pull, centre,
        drift, fixed_centre, fixed_drift, fixed_slope, fixed_kappa, fixed_root);
    // <groups>
    if (T > 0) {
      effects = effects_jacobian(q_effects, group_pull - group_coupling * w, log_ratio, aux, first,
                                 group_lambda, ties, tie_columns, tie_starts);
    }
    // </groups>
  }
}
model {
  // rho is uniform, which adds nothing.                                      (4.3)
  mu ~ uniform_or_normal(mu_is_uniform, mu_prior);                         // (4.3)
  tau ~ gamma_precision_or_half_normal(tau_is_gamma, c, d, tau_scale);     // (4.3)
  common ~ normal_by_variance(mu, rho * square(tau));                      // (4.2)
  z ~ standard_normal();                                                   // (4.2)
  z_line ~ standard_normal();                                              // (4.2)
  w[P + 1:] ~ normal_by_precision(alpha);                                  // (4.1)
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
  #include auxiliary_names
}
