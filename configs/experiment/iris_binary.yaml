# @package _global_
# Setosa against versicolor on two features: test accuracy and the confusion matrix
defaults:
  - override /optimizer: lbfgs
  - override /dataset: iris

dataset:
  classes: [setosa, versicolor]
  features: ["sepal length (cm)", "sepal width (cm)"]
  test_size: 0.3
  scale: standard
problem:
  C: 1000
