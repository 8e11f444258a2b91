# SciPy's BFGS, on our gradient
_target_: optimizers.peers.scipy.ScipyBFGS
