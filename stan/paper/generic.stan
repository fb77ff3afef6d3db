/*
 * The generic Bayesian RVM of Wang, Sun and He (section 3), as the paper writes it.
 *
 * This file is for reading. ../generic.stan has the same posterior, and samples it far faster.
 */
data {
  int<lower=1> N;
  int<lower=1> S;
  matrix[N, S] Phi;                      // a column of ones, then one for each kernel function
  array[N] int<lower=0, upper=1> y;
  real<lower=0> a;
  real<lower=0> b;
}
parameters {
  vector<lower=0>[S] alpha;
  vector<multiplier=inv_sqrt(alpha)>[S] w;
}
model {
  alpha ~ gamma(a, b);                   // (3.1)
  w ~ normal(0, inv_sqrt(alpha));        // (2.2)
  y ~ bernoulli_logit(Phi * w);          // (2.1)
}
