"""growelm beside hpelm, scikit-elm and NumPy. One thread on both sides, unless said."""
