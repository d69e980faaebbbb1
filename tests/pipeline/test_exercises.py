import numpy as np
import pytest

from shmlib.pipeline.exercises import check_answer


@pytest.fixture
def run_check(capsys):
    def check_result(result, expected, **options):
        check_answer(lambda: result, expected, "The hint.", **options)
        return capsys.readouterr().out.strip()

    return check_result


@pytest.mark.parametrize(
    ("result", "expected"),
    [([12.0], 12), (12, [12]), ([[1], [2]], [1, 2]), ([492, 1.92], [492, 1.922]), (True, 1)],
)
def test_check_answer_accepts_equivalent_result(result, expected, run_check):
    assert run_check(result, expected) == "Right."


@pytest.mark.parametrize(
    ("result", "expected"), [(1901, 1900), ([437, 1.095], [438, 1.095]), (np.nan, 0.5)]
)
def test_check_answer_rejects_off_by_one_count_and_nan(result, expected, run_check):
    assert run_check(result, expected).endswith("The hint.")


def test_check_answer_reports_wrong_shape_without_values(run_check):
    assert run_check(np.ones((2859, 47)), 12) == (
        "Not yet: your answer gives an array of shape (2859, 47), and the check expects one number."
    )


def test_check_answer_truncates_long_result(run_check):
    assert len(run_check(np.arange(50_000), np.zeros(50_000))) < 200


@pytest.mark.parametrize(
    "result", [(np.arange(900), {}), ..., {"a": 1}, len, "0.02006", ["0.02006"], 0.02006 + 1j]
)
def test_check_answer_describes_non_numeric_result(result, run_check):
    message = run_check(result, 0.02006)
    assert message.startswith("Not yet: your answer gives") and len(message) < 200
    assert message.endswith(f"{type(result).__name__}, and the check expects one number. The hint.")


def test_check_answer_reports_exception_of_answer(capsys):
    check_answer(lambda: 1 / 0, 1, "The hint.")
    assert "your answer raised ZeroDivisionError" in capsys.readouterr().out


def test_check_answer_applies_relative_tolerance(run_check):
    assert run_check(1.937, 1.922) == "Right."
    assert run_check(1.937, 1.922, rtol=0.001).endswith("The hint.")
