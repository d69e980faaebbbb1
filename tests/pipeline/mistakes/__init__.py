"""For each exercise, a plausible mistake: a substring of its solution, and its replacement."""

from tests.pipeline.mistakes import bridge_damage, lessons, measured, retrofit, underwater

MISTAKES = (
    bridge_damage.MISTAKES
    | lessons.MISTAKES
    | measured.MISTAKES
    | retrofit.MISTAKES
    | underwater.MISTAKES
)
