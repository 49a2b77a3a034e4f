"""An orthonormal basis by Gram-Schmidt, since an SVD's signs depend on the processor."""

import numpy as np

from bbw_gym.support.arrays import Matrix

BLOCK = 64  # for speed, this many columns are projected on the earlier basis at once


def basis_with_constant(columns: Matrix) -> Matrix:
    """A basis of the constant vector and then the columns, whose entries are at most about 1."""
    rows = len(columns)
    basis = _extended(np.full((rows, 1), rows**-0.5), columns[:, :BLOCK])
    for start in range(BLOCK, columns.shape[1], BLOCK):
        new = _extended(np.zeros((rows, 0)), _residual(columns[:, start : start + BLOCK], basis))
        basis = np.column_stack([basis, new - basis @ (basis.T @ new)])
    return basis


def _extended(basis: Matrix, columns: Matrix) -> Matrix:
    for column in columns.T:
        residual = _residual(column, basis)
        if (length := np.linalg.norm(residual)) > 1e-9 * len(basis) ** 0.5:
            basis = np.column_stack([basis, residual / length])
    return basis


def _residual(columns: Matrix, basis: Matrix) -> Matrix:
    residual = columns - basis @ (basis.T @ columns)
    return residual - basis @ (basis.T @ residual)  # a second pass removes rounding error
