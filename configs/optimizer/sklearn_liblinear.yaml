# scikit-learn's liblinear; needs problem.intercept_scaling or no intercept
_target_: optimizers.peers.sklearn.SklearnLiblinear
