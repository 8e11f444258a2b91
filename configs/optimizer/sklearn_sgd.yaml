# scikit-learn's SGDClassifier
_target_: optimizers.peers.sklearn.SklearnSGD
