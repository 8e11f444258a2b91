# Hessian-free Newton
_target_: optimizers.newton_cg.NewtonCG
tune:
  precondition: {choices: [false, true]}
