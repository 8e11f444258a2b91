# Spark MLlib's LogisticRegression (spark extra; needs spark.master)
_target_: optimizers.peers.mllib.MLlib
