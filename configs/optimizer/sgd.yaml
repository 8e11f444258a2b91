# Stochastic gradient descent
_target_: optimizers.sgd.SGD
tune:
  step_scale: {low: 0.01, high: 10, log: true}
  decay: {low: 0.01, high: 10, log: true}
