"""The C of each kind of term: a block that reads `features` and adds to `sums`, with a loop on `i`.

For "int16", a term's arrays are integers, and a feature counts in the program's `feature_unit`.
"""
