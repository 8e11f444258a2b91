# Proximal Newton, as LIBLINEAR's L1 method
_target_: optimizers.prox_newton.ProxNewton
