# LIBLINEAR, primal or dual (peers extra)
_target_: optimizers.peers.liblinear.Liblinear
