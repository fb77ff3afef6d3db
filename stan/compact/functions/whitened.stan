/** Takes the place of ../../functions/whitened.stan, which is slow to compile. */
vector whitened_jacobian(vector e, vector alpha, real log_ratio, data matrix H, data vector h) {
  fatal_error("This program was compiled without the whitened geometry.");
}
