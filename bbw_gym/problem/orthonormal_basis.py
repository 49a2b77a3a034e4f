"""An orthonormal basis by Gram-Schmidt, since an SVD's signs depend on the processor."""

import numpy as np

from bbw_gym.support.arrays import Matrix

BLOCK = 64  # columns that meet the earlier basis together, as one product of matrices


def basis_with_constant(columns: Matrix) -> Matrix:
    """The constant, and then what is new in each column. Entries are at most about 1 in size."""
    rows = len(columns)
    basis = _extended(np.full((rows, 1), rows**-0.5), columns[:, :BLOCK])
    for start in range(BLOCK, columns.shape[1], BLOCK):
        new = _extended(np.zeros((rows, 0)), _rest(columns[:, start : start + BLOCK], basis))
        basis = np.column_stack([basis, new - basis @ (basis.T @ new)])
    return basis


def _extended(basis: Matrix, columns: Matrix) -> Matrix:
    for column in columns.T:
        rest = _rest(column, basis)
        if (length := np.linalg.norm(rest)) > 1e-9 * len(basis) ** 0.5:
            basis = np.column_stack([basis, rest / length])
    return basis


def _rest(columns: Matrix, basis: Matrix) -> Matrix:
    rest = columns - basis @ (basis.T @ columns)
    return rest - basis @ (basis.T @ rest)  # a second pass takes out the first's rounding
