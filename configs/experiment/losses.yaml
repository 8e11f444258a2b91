# @package _global_
# Two loss landscapes with optimizer paths; logit beside probit; least squares thrown off by outliers
defaults:
  - override /optimizer: lbfgs
  - override /dataset: synthetic

dataset:
  rows: 200
  columns: 1
  seed: 2  # its weight is negative, so the start at (1, 1) is on the wrong side
problem:
  penalty: none
init: ones
figures: [landscape, responses]
runs:
  - ["optimizer=gd,newton,lbfgs", "problem.loss=logistic,sigmoid_squared"]
  - ["problem.loss=probit,squared"]
  - ["problem.loss=logistic,squared", dataset.outliers=0.15]
