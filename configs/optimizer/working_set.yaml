# Proximal Newton on a growing working set, with a sampled model
_target_: optimizers.working_set.WorkingSet
