"""Schedules of one stage, or of none."""

from lpbench import Schedule, TrainingSchedule

OPTIMISATION = (
    ", by {{ {'adamw': 'AdamW', 'adam': 'Adam', 'sgd': 'SGD'}[optimizer] }} in batches of up to {{ batch_size }}, at a "
    "{% if warmup or decay == 'cosine' %}peak {% endif %}learning rate of {{ lr }} with "
    "{% if warmup %}{{ 100 * warmup }}% warm-up, {% endif %}{% if decay == 'cosine' %}cosine decay, {% endif %}"
    "{{ 'momentum' if optimizer == 'sgd' else 'a first beta of' }} {{ momentum }} and weight decay {{ weight_decay }}"
)
"""Ends the `methods_phrase` of a schedule."""


class Plain(TrainingSchedule):
    """Cross-entropy on all classes from the start."""

    name = "plain"
    methods_phrase = (
        "{{ epochs }} epoch{{ 's' * (epochs > 1) }} of cross-entropy{% if label_smoothing %} with label smoothing {{ "
        "label_smoothing }}{% endif %}"
    ) + OPTIMISATION


class NoTraining(Schedule):
    """Evaluate the weights as they are."""

    name = "none"
    methods_phrase = "the backbone's weights as they were"
