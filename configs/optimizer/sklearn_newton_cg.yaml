# scikit-learn's newton-cg
_target_: optimizers.peers.sklearn.SklearnNewtonCG
