"""What a paper's accuracy comes to on unseen patients."""

from suture.base.arrays import Matrix
from suture.base.words import share_with_interval
from suture.outcomes import margins
from suture.tasks.reproduce.studies.samples import Sample
from suture.validation.held_out import HeldOut

NEXT_STEP = (
    "Next: quote the figures for unseen patients. To choose a method for your table, use suture compare."
)
_ACCURACY = 0.01


def judge_accuracy(
    method: str, sample: Sample, published: float | None, reproduced: Matrix, unseen: Matrix
) -> str:
    """``published`` is in per cent. Where the risks are of ``unseen`` patients, every row has one."""
    found = HeldOut.once(sample.outcome, unseen, sample.training.groups).interval("accuracy")
    theirs = sample.accuracy(reproduced)
    paper = "" if published is None else f" (published: {published:.1f}%)"
    standing = {
        -1: "so that protocol flatters it",
        0: "which is no clear difference",
        1: "which understates it",
    }
    side = margins.side(found, _ACCURACY, theirs / 100)
    text = (
        f"{sample.name}: {method} is right for {share_with_interval(found, 1)} of unseen patients, against "
        f"{theirs:.1f}% by the paper's protocol{paper}, {standing[side]}."
    )
    if margins.side(found, _ACCURACY, sample.majority / 100) <= 0:
        text += f" It is not shown to beat always naming the commonest class ({sample.majority:.1f}%)."
    return text
