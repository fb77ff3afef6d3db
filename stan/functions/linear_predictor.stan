/** For a family with one output. */
vector linear_predictor(data matrix Phi, data vector offsets, vector w, vector effects,
                        data array[,] int effect, data matrix Z) {
  vector[rows(Phi)] eta = offsets + Phi * w;
  // <groups>
  for (t in 1:size(effect)) {
    eta += col(Z, t) .* effects[effect[t]];
  }
  // </groups>
  return eta;
}
