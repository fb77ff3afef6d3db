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
 *
 * The other families replace (2.1): see functions/likelihood.stan.
 */
functions {
  #include functions/likelihood.stan
  #include functions/geometry.stan
}
data {
  real<lower=0> a;
  real<lower=0> b;

  // The data: see functions/likelihood.stan. The weights are P intercepts with a fixed
  // normal prior (none in the paper), then S under the prior above.
  int<lower=1, upper=4> family;
  int<lower=1> K;
  int<lower=0> P;
  int<lower=1> S;
  int<lower=1> N;
  matrix[N, (P + S) %/% K] Phi;
  matrix[N, K] Y;
  vector<lower=0>[N] count;
  real<lower=0> observations;
  real<lower=0> jitter;
  int<lower=1> shards;
  int<lower=0, upper=1> thinned;
  matrix[thinned * (P + S), thinned * (P + S)] remainder_H;
  vector[thinned * (P + S)] remainder_h;
  vector[P] intercept_mean;
  vector<lower=0>[P] intercept_sd;
  int<lower=0, upper=2> noises;  // how many of sigma and nu are sampled
  vector[2] noise_centre;

  // The geometry: see functions/geometry.stan. None of it changes the posterior.
  int<lower=0, upper=1> whiten;
  int<lower=0, upper=S> R;
  matrix[S, R] V;
  vector<lower=0>[R] lambda;
  vector[R] kappa;
  vector[R] pull;
  vector[S] centre;
  vector[S] drift;
  matrix[whiten * S, whiten * S] H;
  vector[whiten * S] h;
  real log_alpha_hat;
  matrix[P, S] intercept_slope;
  matrix[P, 3] intercept_shape;
  matrix[P, P] intercept_root;
  matrix[2, noises] noise_root;
  vector<lower=0>[S] stretch;
}
parameters {
  array[noises] real u_noise;
  vector[P] q_intercept;
  vector[S] q;
}
transformed parameters {
  vector[P + S] w;
  {
    real sharpening = 2 * (noise_centre[1] - noise_from(u_noise, noise_centre, noise_root)[1]);
    vector[S] e = stretched_jacobian(q, stretch);
    vector[S] shrunk;
    if (whiten) {
      shrunk = whitened_jacobian(e, rep_vector(exp(log_alpha_hat), S), sharpening, H, h);
    } else {
      shrunk = rotated_jacobian(e, 0, sharpening, log_alpha_hat, V, lambda, kappa, pull,
                                centre, drift);
    }
    w = with_intercepts_jacobian(q_intercept, shrunk, 0, sharpening, intercept_slope,
                                 intercept_shape, intercept_root);
  }
}
model {
  array[2] real t = noise_from(u_noise, noise_centre, noise_root);
  w[:P] ~ normal(intercept_mean, intercept_sd);
  target += -(a + 0.5) * sum(log(b + 0.5 * square(w[P + 1:])));           // (3.2)
  if (noises > 0) {
    t ~ noise();
  }
  target += sharded_row_terms(shards, family, w, exp(t[1]), 1 + exp(t[2]), Phi, Y, count,
                              jitter);                                    // (2.1)
  target += observations * noise_terms(family, exp(t[1]), 1 + exp(t[2]), jitter);
  target += remainder_terms(w, remainder_H, remainder_h);
}
generated quantities {
  array[family >= 3] real sigma;
  array[family == 4] real nu;
  {
    array[2] real t = noise_from(u_noise, noise_centre, noise_root);
    sigma = rep_array(exp(t[1]), size(sigma));
    nu = rep_array(1 + exp(t[2]), size(nu));
  }
  array[S] real alpha = gamma_rng(a + 0.5, b + square(tail(w, S)) / 2);   // (3.4)
}
