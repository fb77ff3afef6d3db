// The paper's hierarchical model, typed as it is printed: a baseline for speed.
data {
  int N;
  int M;
  matrix[N, M] Phi;
  array[N] int y;
  real c;
  real d;
}
parameters {
  vector[M] w;
  vector[M] eta;
  real<lower=0, upper=1> mu;
  real<lower=0, upper=1> rho;
  real<lower=0> precision;
}
model {
  matrix[M, M] Sigma = add_diag(rep_matrix(rho, M, M), 1 - rho);
  precision ~ gamma(c, d);
  eta ~ multi_normal(rep_vector(mu, M), Sigma / precision);
  w ~ normal(0, exp(-eta / 2));
  y ~ bernoulli_logit(Phi * w);
}
