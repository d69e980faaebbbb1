"""Bending modes of a simply supported beam on springs, by Euler-Bernoulli finite elements."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from shmlib.arrays import Array, FloatArray

# The element stiffness matrix, in units of EI / h^3, and the consistent mass matrix, in units of
# m h / 420. Each node has two degrees of freedom: the deflection, and the rotation times the
# element length h, which keeps h out of the matrices.
_ELEMENT_STIFFNESS = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]])
_ELEMENT_MASS = np.array(
    [[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]
)


def compute_bending_modes(
    length: float, rigidity: FloatArray, mass: FloatArray, springs: dict[int, float], n_modes: int
) -> tuple[FloatArray, FloatArray]:
    """Compute the lowest bending modes of a simply supported beam with equal elements.

    Parameters
    ----------
    length : float
        The span in m.
    rigidity, mass : ndarray of shape (n_elements,)
        The flexural rigidity EI in N m², and the mass per unit length in kg/m.
    springs : dict
        The stiffness in N/m of a spring to the ground, by node index.
    n_modes : int
        The number of modes.

    Returns
    -------
    frequencies : ndarray of shape (n_modes,)
        The natural frequencies in Hz, in increasing order.
    shapes : ndarray of shape (n_modes, n_elements + 1)
        The mass-normalised deflection of each node.
    """
    h, n_dofs = length / len(mass), 2 * len(mass) + 2
    stiffness = _assemble_matrix(rigidity / h**3, _ELEMENT_STIFFNESS)
    for node, spring in springs.items():
        stiffness[2 * node, 2 * node] += spring
    free = np.delete(np.arange(n_dofs), [0, n_dofs - 2])
    mass_matrix = _assemble_matrix(mass * h / 420, _ELEMENT_MASS)[free][:, free]
    stiffness = stiffness[free][:, free]
    # A fixed starting vector makes the result deterministic.
    eigenvalues, vectors = eigsh(stiffness, n_modes, mass_matrix, sigma=0, v0=np.sqrt(free))
    order = np.argsort(eigenvalues)
    shapes = np.zeros((n_modes, n_dofs))
    shapes[:, free] = (vectors * np.sign(vectors[0])).T[order]
    return np.sqrt(eigenvalues[order]) / (2 * np.pi), shapes[:, ::2]


def _assemble_matrix(factors: FloatArray, element_matrix: Array) -> sparse.csc_array:
    """Assemble the global matrix from `element_matrix` times each element's factor."""
    dofs = 2 * np.arange(len(factors))[:, None] + np.arange(4)
    positions = np.repeat(dofs, 4, axis=1).ravel(), np.tile(dofs, 4).ravel()
    return sparse.csc_array((np.outer(factors, element_matrix).ravel(), positions))
