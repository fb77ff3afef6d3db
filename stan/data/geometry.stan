// The geometry: see functions/geometry.stan. None of it changes the posterior.
real log_alpha_hat;
int R;
matrix[S, R] V;
vector[R] lambda;
vector[R] kappa;
vector[R] pull;
vector[S] centre;
vector[S] drift;
int whiten;
matrix[whiten * S, whiten * S] H;
vector[whiten * S] h;
vector[P] fixed_centre;
vector[P] fixed_drift;
matrix[P, S] fixed_slope;
vector[P] fixed_kappa;
matrix[P, P] fixed_root;
int I;  // how many of the auxiliary parameters are inferred
array[A] real aux_centre;
matrix[A, I] aux_root;
array[I] real aux_power;
matrix[P, I] fixed_by_aux;
vector[M] v_centre;
matrix[M, M] v_root;
