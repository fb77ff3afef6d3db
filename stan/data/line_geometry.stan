// The lines' geometry: see functions/hierarchical_geometry.stan.
vector[F] line_estimate;
vector[F] line_information;
vector[F] line_lambda;
vector[F] line_pull;
int Q;
matrix[F, Q] line_U;
vector[Q] line_gain;
vector[F] line_centre;
matrix[whiten ? S - F : R, F] line_coupling;
// What the lines say of rho and tau, unconstrained: a mean, and a covariance's lower root by rows.
array[2] real spread_centre;
array[3] real spread_root;
