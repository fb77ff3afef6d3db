/*
 * The fully hierarchical Bayesian RVM of Wang, Sun and He (section 4), as the paper writes it.
 *
 * This file is for reading. ../hierarchical.stan has the same posterior, and samples it far
 * faster.
 */
data {
  int<lower=1> N;
  int<lower=1> S;
  matrix[N, S] Phi;                      // a column of ones, then one for each kernel function
  array[N] int<lower=0, upper=1> y;
  real<lower=0> c;
  real<lower=0> d;
}
parameters {
  real<lower=0, upper=1> mu;                             // uniform (4.3)
  real<lower=0, upper=1> rho;                            // uniform (4.3)
  real<lower=0> tau_squared;
  vector[S] eta;                                         // log(alpha)
  vector<multiplier=exp(-eta / 2)>[S] w;
}
model {
  matrix[S, S] Sigma = add_diag(rep_matrix(rho, S, S), 1 - rho);
  tau_squared ~ inv_gamma(c, d);                                   // (4.3)
  eta ~ multi_normal(rep_vector(mu, S), tau_squared * Sigma);      // (4.2)
  w ~ normal(0, exp(-eta / 2));                                    // (4.1)
  y ~ bernoulli_logit(Phi * w);                                    // (2.1)
}
