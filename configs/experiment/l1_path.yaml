# @package _global_
# The L1 path on two iris species: coefficients leave zero one by one as C grows
defaults:
  - override /optimizer: prox_newton
  - override /dataset: iris

dataset:
  classes: [versicolor, virginica]
problem:
  penalty: l1
figures: [coefficient_path]
runs:
  - ["problem.C=0.01,0.02,0.03,0.05,0.07,0.1,0.15,0.2,0.3,0.5,0.7,1,2,3,5,10,30,100"]
