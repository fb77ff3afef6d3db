/*
 * The generic Bayesian RVM of Wang, Sun and He (section 3).
 *
 *   y[i]     ~ Bernoulli(inv_logit(Phi[i] * w))                             (2.1)
 *   w[s]     ~ Normal(0, variance 1 / alpha[s])                             (2.2)
 *   alpha[s] ~ Gamma(shape a, rate b)                                       (3.1)
 *
 * alpha integrates out, so w is sampled under its marginal and alpha drawn afterwards:
 *
 *   w[s]            ~ Student-t(2a, 0, sqrt(b / a))                         (3.2)
 *   alpha[s] | w[s] ~ Gamma(a + 1/2, b + w[s]^2 / 2)                        (3.4)
 */
functions {
  #include functions/likelihood.stan
  #include functions/geometry.stan
}
data {
  real<lower=0> a;
  real<lower=0> b;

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
  vector<lower=0>[S] stretch;
}
parameters {
  vector[P] q_intercept;
  vector[S] q;
}
transformed parameters {
  vector[P + S] w;
  {
    vector[S] e = stretched_jacobian(q, stretch);
    vector[S] shrunk;
    if (whiten) {
      shrunk = whitened_jacobian(e, rep_vector(exp(log_alpha_hat), S), H, h);
    } else {
      shrunk = rotated_jacobian(e, 0, log_alpha_hat, V, lambda, kappa, centre, drift);
    }
    w = append_row(intercepts_jacobian(q_intercept, shrunk, 0, intercept_slope,
                                       intercept_shape),
                   shrunk);
  }
}
model {
  head(w, P) ~ normal(intercept_mean, intercept_sd);
  tail(w, S) ~ student_t(2 * a, 0, sqrt(b / a));                          // (3.2)
  target += sharded_log_likelihood(shards, w, Phi, y, Phi_signed, count); // (2.1)
  target += remainder_log_likelihood(w, remainder_H, remainder_h);
}
generated quantities {
  array[S] real alpha = gamma_rng(a + 0.5, b + square(tail(w, S)) / 2);   // (3.4)
}
