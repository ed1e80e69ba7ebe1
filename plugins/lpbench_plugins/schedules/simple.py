"""Schedules of one stage, or of none."""

from lpbench import Schedule, TrainingSchedule


class Plain(TrainingSchedule):
    """Cross-entropy on all classes from the start."""

    name = "plain"


class NoTraining(Schedule):
    """Evaluate the weights as they are."""

    name = "none"
