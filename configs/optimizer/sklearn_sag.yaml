# scikit-learn's sag
_target_: optimizers.peers.sklearn.SklearnSAG
