"""The constants of ``bobw`` and of its built-in specialists. One set serves every world.

The theorem depends only on ``opening`` and the allowances. ``benchmarks/tune.py`` fits the first
group on generated worlds. The others guard against rare events, which a search for the least mean
regret hardly sees, or belong to worlds that it leaves out.
"""

from typing import NamedTuple


class Constants(NamedTuple):
    """Widths and head starts are in units of noise sqrt(d t), for the dimension d and round t."""

    # Fitted:
    rate: float = 43.0  # the scale of the corral's learning rate
    boldness: float = 3.1  # the scale of the learner's
    width: float = 0.066  # the deficit that is no evidence yet
    floor_gain: float = 1.8  # the three terms of a policy's need
    floor_span: float = 0.021
    floor_noise: float = 0.041
    weak: float = 3.9  # multiplies the last of them, and the width, on a weakly observable graph
    head_start: float = 2.5  # that of the built-in specialists
    kept: float = 0.72  # the widths of a specialist's lead that outlast a fall
    spread: float = 0.5  # how far ``restarting`` explores features, as a share of the noise

    # The ledger:
    opening: float = 12.0  # each balance opens at this plus 2 d
    allowance: float = 1.5  # beta
    weak_allowance: float = 3.0  # beta on a weakly observable graph
    ledger_jumps: float = 2.0  # the two terms of the need that it asks for
    ledger_noise: float = 0.4

    # The corral:
    first_epoch: float = 40.0  # its least length
    longest_plan: int = 16  # in rounds
    optimism: float = 0.1  # in round t, a policy is forgiven optimism / t of its deficit
    wary_head_start: float = 0.5  # where there is any other specialist, since it may be wrong
    patience: float = 0.05  # a further head start, for each round by which rewards are late

    # The specialists:
    threshold: float = 5.0  # of the test for a change
    sharpness: float = 0.92  # of the weights that stand in for Thompson sampling on arms,
    taper: float = 40.0  # and on features too
    context_width: float = 1.25  # LinUCB's, on contexts
    fresh_width: float = 0.5  # LinUCB's, on arms that are new in each round


CONSTANTS = Constants()
