"""Losses: functions of a row's scores alone.

A *binary loss* is a function of one score and a label. To add one, copy `logistic.py` and list it below.
It has:

- `derivatives(score, positive)`: its value, derivative and curvature. Its value must never be negative;
- `probability(scores)`: the chance of the positive label;
- `smoothness`: its largest curvature;
- `at_zero`: its value at score 0, for a negative and for a positive label;
- `boundary`: the score at which the two labels are equally likely;
- `is_convex`: only then is anything certified;
- `saturates`: whether it is convex and falls to zero, exponentially, as the margin grows. Separated classes
  then have no optimum, and more than two classes need `multi_class=ovr`;
- `trust_radius`: how far a certificate may move a score (docs/method.md). Any r will do such that, within 2r
  of every score, the curvature is at least half of what it is there. It is infinite for a quadratic. If there
  is no such r it is 0, and only a penalised model with no free intercept is certified.

A *loss* holds the rows' targets. `evaluate(i, at, scores, derivatives, curvatures)` reads row i's scores from
`at` onwards, writes the derivatives and curvatures h there, and returns the value. The Hessian in the scores
is diag(h), less h·hᵀ where the classes are *coupled*, as in softmax. `evaluate_run` does the same for
consecutive rows (`runs.py`).
"""

from problems.losses.elementwise import Elementwise
from problems.losses.logistic import Logistic
from problems.losses.probit import Probit
from problems.losses.quadratic import Quadratic
from problems.losses.sigmoid_squared import SigmoidSquared
from problems.losses.softmax import Softmax
from problems.losses.squared import Squared
from problems.losses.tangent import Tangent

BinaryLoss = Logistic | Probit | Squared | SigmoidSquared
Loss = Elementwise | Softmax | Quadratic | Tangent

BINARY_LOSSES: dict[str, BinaryLoss] = {
    "logistic": Logistic(),
    "probit": Probit(),
    "squared": Squared(),
    "sigmoid_squared": SigmoidSquared(),
}
