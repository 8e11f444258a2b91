# scikit-learn's newton-cholesky
_target_: optimizers.peers.sklearn.SklearnNewtonCholesky
