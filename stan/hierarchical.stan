/*
 * The fully hierarchical Bayesian RVM of Wang, Sun and He (section 4).
 *
 *   y[i] ~ Bernoulli(inv_logit(Phi[i] * w))                                 (2.1)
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
 */
functions {
  #include functions/likelihood.stan
  #include functions/geometry.stan
  #include functions/hyperparameters.stan
}
data {
  int<lower=0, upper=1> mu_is_uniform;
  array[2] real mu_prior;  // (low, high) or (mean, sd)
  int<lower=0, upper=1> tau_is_gamma;
  real<lower=0> c;
  real<lower=0> d;
  real<lower=0> tau_scale;

  // The data. The columns of Phi are P intercepts with a fixed normal prior (none in
  // the paper), then S columns under the prior above.
  int<lower=0> P;
  int<lower=1> S;
  int<lower=0> N;
  matrix[N, P + S] Phi;
  array[N] int<lower=0, upper=1> y;
  int<lower=0> N_counted;
  matrix[N_counted, P + S] Phi_signed;
  vector<lower=0>[N_counted] count;
  int<lower=1> shards;
  int<lower=0, upper=1> thinned;
  matrix[thinned * (P + S), thinned * (P + S)] remainder_H;
  vector[thinned * (P + S)] remainder_h;
  vector[P] intercept_mean;
  vector<lower=0>[P] intercept_sd;

  // The geometry: see functions/geometry.stan. None of it changes the posterior.
  int<lower=0, upper=1> whiten;
  int<lower=0, upper=S> R;
  matrix[S, R] V;
  vector<lower=0>[R] lambda;
  vector[R] kappa;
  vector[S] centre;
  vector[S] drift;
  matrix[whiten * S, whiten * S] H;
  vector[whiten * S] h;
  vector<lower=0, upper=1>[S] gamma;
  real log_alpha_hat;
  matrix[P, S] intercept_slope;
  matrix[P, 4] intercept_shape;
  real estimate;              // of the common log precision, from the data alone,
  real<lower=0> information;  // and its precision
}
parameters {
  real u_mu;
  real u_rho;
  real u_tau;
  real u_common;
  vector[S] z;
  vector[P] q_intercept;
  vector[S] q;
}
transformed parameters {
  real rho = interval_jacobian(u_rho, 0, 1);
  real tau = positive_jacobian(u_tau, tau_is_gamma ? sqrt(d) : tau_scale,
                               tau_is_gamma ? -1 : 1);
  real mu;
  if (mu_is_uniform) {
    mu = interval_jacobian(u_mu, mu_prior[1], mu_prior[2]);
  } else {
    mu = informed_normal_jacobian(u_mu, mu_prior[1], mu_prior[2], estimate,
                                  information / (1 + information * rho * tau ^ 2));
  }
  real common = informed_normal_jacobian(u_common, mu, tau * sqrt(rho), estimate,
                                         information);
  vector[S] alpha;
  vector[P + S] w;
  {
    real step = common - log_alpha_hat;
    vector[S] excess = tau * sqrt(1 - rho) * z;
    vector[S] shrunk;
    alpha = exp(common + excess);                                         // (4.2)
    if (whiten) {
      shrunk = whitened_jacobian(q, alpha, H, h);
    } else if (tau_is_gamma) {
      vector[S] overflow = 0.5 * log1p_exp(2 * (excess - 1.5));
      shrunk = rotated_jacobian(local_spread_jacobian(q, excess - overflow, gamma), step,
                                log_alpha_hat, V, lambda, kappa, centre, drift);
      shrunk = squeezed_jacobian(shrunk, overflow);
    } else {
      shrunk = rotated_jacobian(local_spread_jacobian(q, excess, gamma), step,
                                log_alpha_hat, V, lambda, kappa, centre, drift);
    }
    w = append_row(intercepts_jacobian(q_intercept, shrunk, step, intercept_slope,
                                       intercept_shape),
                   shrunk);
  }
}
model {
  if (!mu_is_uniform) {
    mu ~ normal(mu_prior[1], mu_prior[2]);
  }
  if (tau_is_gamma) {
    target += gamma_lupdf(tau ^ -2 | c, d) - 3 * log(tau);                // (4.3)
  } else {
    tau ~ normal(0, tau_scale);
  }
  common ~ normal(mu, tau * sqrt(rho));                                   // (4.2)
  z ~ std_normal();
  head(w, P) ~ normal(intercept_mean, intercept_sd);
  tail(w, S) ~ normal(0, inv_sqrt(alpha));                                // (4.1)
  target += sharded_log_likelihood(shards, w, Phi, y, Phi_signed, count); // (2.1)
  target += remainder_log_likelihood(w, remainder_H, remainder_h);
}
