/*
 * Takes the place of ../../functions/groups.stan, which is slow to compile, for a model with no
 * group terms. Data that have any stop the program.
 */

real lkj_by_vine_lpdf(array[] real partial, data array[] real shape) {
  return 0;
}

array[] real partial_jacobian(array[] real u, data array[] real centre,
                              data array[] real scale) {
  return u;
}

vector plus_group_effects(vector eta, vector b, data array[,] int effect, data matrix Z) {
  return eta;
}

real normal_by_term_lpdf(vector b, array[] real aux, array[] real partial,
                         data array[,] int pairs, data array[] int first) {
  return 0;
}

vector effects_jacobian(vector q, vector pull, real log_ratio, array[] real aux,
                        array[] real partial, data array[,] int pairs, data array[] int first,
                        data vector lambda, data vector ties, data array[] int columns,
                        data array[] int starts) {
  fatal_error("This program was compiled without group terms.");
}

vector widened_jacobian(vector q, real log_ratio, array[] real aux, data array[] real centre,
                        data matrix share) {
  fatal_error("This program was compiled without group terms.");
}
