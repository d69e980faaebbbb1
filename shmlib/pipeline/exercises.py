"""Checking a student's answer to an exercise."""

import reprlib
from collections.abc import Callable
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

_ROUNDING_TOLERANCE = 1e-9
_MAX_PRINTED_VALUES = 24
_MAX_ERROR_LENGTH = 300  # characters


def check_answer(
    answer: Callable[[], ArrayLike], expected: ArrayLike, hint: str, rtol: float = 0.01
) -> None:
    """Print whether an answer is correct. An incorrect one does not stop the notebook.

    Parameters
    ----------
    answer : callable
        Calls the student's function, and returns a number or an array of numbers.
    expected : array-like
        The correct result. Each integer in it must be matched exactly, and each float to `rtol`.
        Axes of length 1 are ignored, so ``[12.0]`` matches ``12``.
    hint : str
        Printed when the answer has other values, or is not a number or an array of numbers.
    rtol : float
        The relative tolerance of the floats in `expected`.

    Examples
    --------
    >>> check_answer(lambda: 22 / 7, 3.14159, "Think of a circle.")
    Right.
    >>> check_answer(lambda: 367, 368, "Round up.")
    Not yet: your answer gives 367. Round up.
    """
    try:
        result = answer()
    except NotImplementedError:
        print("Not answered yet.")
    except Exception as error:  # a student's code can fail in any way
        print(f"Not yet: your answer raised {repr(error)[:_MAX_ERROR_LENGTH]}.")
    else:
        print(_compare_values(result, np.asarray(expected, object), hint, rtol))


def _convert_to_numbers(result: object) -> np.ndarray | None:
    """Convert `result` to floats. Return None if it is ragged, or not all real numbers."""
    try:
        values = np.asarray(result)
        is_real = all(isinstance(value, Real | np.bool_) for value in values.flat)
        return values.astype(float) if is_real else None
    except TypeError, ValueError, OverflowError:
        return None


def _compare_values(result: object, expected: np.ndarray, hint: str, rtol: float) -> str:
    if _contains_none(result):
        return "Not yet: your function gives None. Is its `return` missing?"
    if (actual := _convert_to_numbers(result)) is None:
        return (
            f"Not yet: your answer gives {reprlib.repr(result)}, of type {type(result).__name__}, "
            f"and the check expects {_describe_shape(expected)}. {hint}"
        )
    if actual.squeeze().shape != expected.squeeze().shape:
        return (
            f"Not yet: your answer gives {_describe_shape(actual)}, and the check expects "
            f"{_describe_shape(expected)}."
        )
    is_integer = np.array([isinstance(value, Integral) for value in expected.flat])
    tolerance = np.where(is_integer, _ROUNDING_TOLERANCE, rtol)
    if np.allclose(actual.ravel(), expected.astype(float).ravel(), tolerance, _ROUNDING_TOLERANCE):
        return "Right."
    printed = np.array2string(
        actual,
        separator=", ",
        threshold=_MAX_PRINTED_VALUES,
        formatter={"float_kind": "{:.10g}".format if is_integer.all() else "{:.5g}".format},
    )
    return f"Not yet: your answer gives {' '.join(printed.split())}. {hint}"


def _describe_shape(values: np.ndarray) -> str:
    return "one number" if values.size == 1 else f"an array of shape {values.shape}"


def _contains_none(value: object) -> bool:
    return value is None or (isinstance(value, list | tuple) and any(map(_contains_none, value)))
