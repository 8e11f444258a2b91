# @package _global_
# SAG against stochastic and full gradient methods for 50 passes, after Schmidt, Le Roux and Bach (2017)
defaults:
  - override /dataset: synthetic

lesson: >-
  SAG takes a step for every row, and still converges linearly. Stochastic gradient descent (SG, and ASG,
  which averages its iterates) starts fast and then levels off. Full gradient methods (L-BFGS, and AFG, the
  accelerated gradient) start slowly and keep going. IAG is SAG with the rows in a fixed order, and needs
  far shorter steps. The test error settles long before the objective does.
figures: [gap, test_error]

hydra:
  sweeper:
    params:
      dataset.density: 1,0.05
      optimizer.tune.step_size: "{choices:logspace(-5,3,9)}"
dataset:
  rows: 40000
  columns: 100
  conditioning: 1000
  signal: 4.0
  test_size: 0.5
problem:
  C: 1.0                # λ = 1/n
  intercept_scaling: 1  # the intercept is penalised too
stop:
  max_passes: 50
  tol: 0                # every run uses all its passes
tune: true
runs:
  - [label=AFG, optimizer=fista]
  - [label=L-BFGS, optimizer=lbfgs, optimizer.tune.memory=null]
  - [label=SG, optimizer=sgd, optimizer.schedule=constant, optimizer.order=random, optimizer.tune.decay=null]
  - - label=ASG
    - optimizer=sgd
    - optimizer.schedule=constant
    - optimizer.order=random
    - optimizer.tune.decay=null
    - optimizer.average=true
  - [label=SAG, optimizer=sag]
  - [label=IAG, optimizer=sag, optimizer.order=cyclic]
