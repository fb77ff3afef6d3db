"""Cutting stanc's C++ down to what sampling calls, which saves a quarter of a compile.

CmdStan's base class asks for the log density in 16 versions: with or without constants,
with or without the Jacobian, for two kinds of vector, with or without derivatives. Here
there are two. Constants are left out just where there are derivatives, as the sampler asks.
"""

_CALL = "return log_prob_impl<propto__, jacobian__>(params_r, params_i, pstream);"
REPLACEMENT = """
    if constexpr (jacobian__) {
      Eigen::Matrix<T_, -1, 1> point
          = Eigen::Map<Eigen::Matrix<T_, -1, 1>>(params_r.data(), params_r.size());
      Eigen::Matrix<int, -1, 1> none;
      return log_prob_impl<stan::is_var<T_>::value, true>(point, none, pstream);
    } else {
      throw std::invalid_argument("This program was compiled for sampling only.");
    }
"""


def trimmed(code: str) -> str:
    """Code from a stanc that words the call differently is left whole."""
    return code.replace(_CALL, REPLACEMENT)
