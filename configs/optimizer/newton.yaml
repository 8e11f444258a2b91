# Newton's method: damped Cholesky and a line search
_target_: optimizers.newton.Newton
