// The group effects' geometry: see functions/groups.stan.
vector[G] group_lambda;
vector[G] group_pull;
matrix[G, P + S] group_coupling;
array[C] real partial_centre;
array[C] real partial_scale;
int B;
vector[B] ties;
array[B] int tie_columns;
array[G + 1] int tie_starts;
matrix[P * (T > 0), T] fixed_share;
