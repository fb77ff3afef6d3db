// Given the shrunk weights: the weights with a fixed prior, and then the group effects.
vector[P] e_fixed = following_auxiliary(q_fixed, u_aux, fixed_by_aux);
if (T > 0) {
  e_fixed = widened_jacobian(e_fixed, log_ratio, aux, aux_centre, fixed_share);
}
w = with_fixed_jacobian(e_fixed, shrunk, step, log_ratio, fixed_centre, fixed_drift, fixed_slope,
                        fixed_kappa, fixed_root);
if (T > 0) {
  effects = effects_jacobian(q_effects, group_pull - group_coupling * w, log_ratio, aux, partial,
                             pairs, first, group_lambda, ties, tie_columns, tie_starts);
}
