# scikit-learn's saga
_target_: optimizers.peers.sklearn.SklearnSAGA
