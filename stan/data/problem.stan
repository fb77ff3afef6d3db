// The weights: P with a fixed normal prior (the intercepts; none in the paper), then S
// under the prior above. Each column of Phi has K of them in turn, one for each output.
int K;
int P;
int S;
vector[P] fixed_mean;
vector[P] fixed_sd;

// The rows. Each counts `count` times: equal rows are merged, and case weights need not be
// whole. likelihood.stan numbers the families, and each one's file says what Y holds.
int family;
int N;
int J;
matrix[N, (P + S) %/% K] Phi;
matrix[N, J] Y;
vector[N] offsets;
vector[N] count;

// T group terms, with G effects in all. In term t, row i has Z[i, t] times effect[t, i].
int T;
int G;
array[T + 1] int first;
array[T, N] int effect;
matrix[N * (T > 0), T] Z;

// C pairs of terms are correlated. Each partial correlation is a beta on (-1, 1), of this shape.
int C;
array[C, 2] int pairs;
array[C] real pair_shape;

// The family's auxiliary parameters, then the group terms' sds:
// aux - aux_lower ~ Gamma(aux_shape, aux_rate).
int A;
array[A] real aux_lower;
array[A] real aux_shape;
array[A] real aux_rate;

// How the first of them, the noise's scale or the dispersion, differs from row to row:
// row i has aux[1] * exp(noise_offsets[i] + Psi[i] * v), where v ~ Normal(0, v_sd).
int M;
vector[N] noise_offsets;
matrix[N * (M > 0), M] Psi;
vector[M] v_sd;

// If the rows are a subsample, a quadratic in w stands in for the rest.
int subsampled;
matrix[subsampled * (P + S), subsampled * (P + S)] omitted_H;
vector[subsampled * (P + S)] omitted_h;
