# Mini-batch SGD; its rule is plain, momentum, adagrad or adam
_target_: optimizers.minibatch.MiniBatch
tune:
  step_scale: {low: 0.03, high: 10, log: true}
  decay: {low: 0.01, high: 10, log: true}
  batch_size: {low: 8, high: 256, log: true, integer: true, min: 1}
