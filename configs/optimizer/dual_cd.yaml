# Dual coordinate descent, as LIBLINEAR's dual=True
_target_: optimizers.dual_cd.DualCD
