"""CPU kernels, written in Python and compiled in milliseconds by LLVM, with no C compiler."""
