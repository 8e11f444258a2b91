# Stochastic average gradient
_target_: optimizers.sag.SAG
tune:
  step_scale: {low: 0.25, high: 32, log: true}
