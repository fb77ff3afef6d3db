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
 *
 * The other families replace (2.1): see functions/likelihood.stan.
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
  vector<lower=0, upper=1>[S] gamma;
  int<lower=0, upper=1> squeeze;
  real estimate;              // of the common log precision, from the data alone,
  real<lower=0> information;  // and its precision
}
parameters {
  real u_mu;
  real u_rho;
  real u_tau;
  real u_common;
  array[noises] real u_noise;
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
    real sharpening = 2 * (noise_centre[1] - noise_from(u_noise, noise_centre, noise_root)[1]);
    vector[S] excess = tau * sqrt(1 - rho) * z;
    vector[S] shrunk;
    alpha = exp(common + excess);                                         // (4.2)
    if (whiten) {
      shrunk = whitened_jacobian(q, alpha, sharpening, H, h);
    } else if (squeeze) {
      // A smooth max(excess - 1.5, 0).
      vector[S] overflow = log(ones_vector(S) + exp(2 * (excess - 1.5))) / 2;
      vector[S] e = local_spread_jacobian(q, excess - overflow, gamma);
      vector[S] v = rotated_jacobian(e, step, sharpening, log_alpha_hat, V, lambda, kappa,
                                     pull, centre, drift);
      shrunk = squeezed_jacobian(v, overflow);
    } else {
      vector[S] e = local_spread_jacobian(q, excess, gamma);
      shrunk = rotated_jacobian(e, step, sharpening, log_alpha_hat, V, lambda, kappa, pull,
                                centre, drift);
    }
    w = with_intercepts_jacobian(q_intercept, shrunk, step, sharpening, intercept_slope,
                                 intercept_shape, intercept_root);
  }
}
model {
  array[2] real t = noise_from(u_noise, noise_centre, noise_root);
  if (!mu_is_uniform) {
    mu ~ normal(mu_prior[1], mu_prior[2]);
  }
  if (tau_is_gamma) {
    target += gamma_lupdf(tau ^ -2 | c, d) - 3 * log(tau);                // (4.3)
  } else {
    tau ~ normal(0, tau_scale);
  }
  common ~ normal(mu, tau * sqrt(rho));                                   // (4.2)
  target += -0.5 * dot_self(z);
  w[:P] ~ normal(intercept_mean, intercept_sd);
  target += 0.5 * (sum(log(alpha)) - dot_product(alpha, square(w[P + 1:])));  // (4.1)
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
}
