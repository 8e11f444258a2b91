# Limited-memory BFGS
_target_: optimizers.lbfgs.LBFGS
tune:
  memory: {low: 3, high: 50, log: true, integer: true, min: 1}
