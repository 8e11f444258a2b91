# SAGA, the unbiased and proximal SAG
_target_: optimizers.saga.SAGA
tune:
  step_scale: {low: 0.5, high: 64, log: true}
