# SciPy's L-BFGS-B, on our gradient
_target_: optimizers.peers.scipy.ScipyLBFGS
