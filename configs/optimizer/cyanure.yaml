# Cyanure's accelerated stochastic solvers (peers extra)
_target_: optimizers.peers.cyanure.Cyanure
tune:
  solver: {choices: [qning-miso, catalyst-miso, miso, qning-ista, acc-svrg]}
