# @package _global_
# Decision regions of the three iris species, on the first two features
defaults:
  - override /optimizer: lbfgs
  - override /dataset: iris

dataset:
  features: ["sepal length (cm)", "sepal width (cm)"]
