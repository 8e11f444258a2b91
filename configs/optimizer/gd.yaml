# Gradient descent: a fixed step, 1/L or a line search
_target_: optimizers.gd.GD
tune:
  step_scale: {low: 0.5, high: 16, log: true}
