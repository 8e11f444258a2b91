# scikit-learn's lbfgs
_target_: optimizers.peers.sklearn.SklearnLBFGS
