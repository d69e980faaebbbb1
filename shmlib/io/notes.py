"""The notes of a `Record` that code distinguishes. Each is a `str`, whose wording may change."""


class TimeAxisNote(str):
    """Names the column that was used as the time axis. Reports omit it as routine."""


class TruncationNote(str):
    """States that a file has fewer samples than its header declares."""


class AmbiguousDateNote(str):
    """States that the start date is valid in both orders of day and month."""
