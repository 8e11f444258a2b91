# glum's IRLS (peers extra)
_target_: optimizers.peers.glum.Glum
