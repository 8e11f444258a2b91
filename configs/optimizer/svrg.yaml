# Stochastic variance-reduced gradient
_target_: optimizers.svrg.SVRG
tune:
  step_scale: {low: 0.5, high: 64, log: true}
