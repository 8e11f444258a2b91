# Coordinate descent on maintained scores
_target_: optimizers.cd.CoordinateDescent
tune:
  step_scale: {low: 0.5, high: 16, log: true}
  order: {choices: [cyclic, shuffle, random]}
