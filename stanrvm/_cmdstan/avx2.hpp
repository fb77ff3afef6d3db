// CmdStan's main object is built for plain x86-64, and shares Eigen's objects with the
// program, so their layout and allocator must stay the same: aligned to 16 bytes. The
// assembler is told not to use the moves that need 32.
#define EIGEN_MAX_ALIGN_BYTES 16
#define EIGEN_MALLOC_ALREADY_ALIGNED 1
#include <algorithm>
#include <string>
#include <Eigen/src/Core/util/Macros.h>
#include <Eigen/src/Core/util/ConfigureVectorization.h>
#include <Eigen/src/Core/util/Constants.h>
// Eigen would otherwise start each loop at the first 32-byte boundary. Rounding, and so
// the draws, would then depend on where malloc happened to put a vector.
#define Aligned32 Aligned16
