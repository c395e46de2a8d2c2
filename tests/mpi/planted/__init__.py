"""Programs with a known cause of slowness, drawn from a seed, and the score of `mpelog analyze`.

`shapes` draws a healthy program and `causes` plants causes in it, which gives the right answer.
`languages` writes it in C or Fortran, `jobs` builds and traces it, and `judge` compares the first
finding with the answer. `__main__` is the command behind `make score`.
"""
