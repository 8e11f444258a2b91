# skglm's proximal Newton with working sets (peers extra)
_target_: optimizers.peers.skglm.Skglm
