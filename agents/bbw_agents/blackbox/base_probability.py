"""The probability with which a corral lets its base choose, and not its candidate."""

import math

from bbw_gym.compiled import routine

CANDIDATE, OTHERS = 0, 1  # a corral's two sides; the base chooses among the other policies

TOLERANCE = 1e-7  # on a Newton step, whose remaining error is about the square of that
MAX_STEPS = 100


@routine
def base_probability(lead: float, rate: float, barrier: float, root: int) -> float:
    """The probability q of the base's side, when the candidate's losses are lower by ``lead``.

    It minimises  q lead - (root / rate) sum_i q_i^(1 - 1/root) + barrier sum_i ln(1 / q_i)  over
    (q_1, q_2) = (1 - q, q). ``root`` is 2 for the 1/2-Tsallis corral and 3 for the 2/3 one.

    With x the smaller probability, u = x^(-1/root) and v = (1 - x)^(-1/root), the condition is

        (root - 1) (u - v) / rate + barrier (u^root - v^root) = |lead|.

    The left side increases with u, and Newton's method solves it inside a bracket.

    >>> round(base_probability(2 - 0.75**-0.5, 1.0, 0.0, 2), 9)
    0.25
    """
    size, tsallis = abs(lead), (root - 1) / rate
    low = _root(2.0, root)  # where x = 1/2; v lies between 1 and this
    high = low + size / tsallis
    u = min(high, _root(2 + size / barrier, root)) if barrier > 0 else high
    for _ in range(MAX_STEPS):
        u_power = u * u if root == 2 else u * u * u
        v_power = u_power / (u_power - 1)
        v = _root(v_power, root)
        excess = tsallis * (u - v) + barrier * (u_power - v_power) - size
        odds = v_power - 1
        slope = tsallis * (u + v * odds) + barrier * root * (u_power + v_power * odds)
        step = excess / slope  # as a share of u
        low, high = (low, u) if excess > 0 else (u, high)
        u *= 1 - step
        if abs(step) < TOLERANCE:
            x = 1 / (u * u if root == 2 else u * u * u)
            return x if lead >= 0 else 1 - x
        if not low <= u <= high:
            u = (low + high) / 2
    raise FloatingPointError("the corral's probabilities did not converge")


@routine
def _root(value: float, root: int) -> float:
    return math.sqrt(value) if root == 2 else math.pow(value, 1 / 3)
