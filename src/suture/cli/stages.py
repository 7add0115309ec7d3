"""The flags that say which methods make the model."""

from typing import TYPE_CHECKING, Annotated

from suture.cli.options import Several, option_group, panel

if TYPE_CHECKING:
    from suture.estimators.classifier import Classifier

_flag = panel("Methods (see `suture methods`; of several, or all, each fold chooses)")


def _build(
    imputer: Annotated[Several, _flag("NAMES", "Fills the gaps first, as in knn:k=5.")] = None,
    selector: Annotated[Several, _flag("NAMES", "Chooses or combines columns.")] = None,
    cleaner: Annotated[Several, _flag("NAMES", "Drops training rows.")] = None,
    model: Annotated[Several, _flag("NAMES", "The classifier.")] = None,
    choose_by: Annotated[str | None, _flag("WAY", "Ranks imputers by hidden-cells or cluster-error.")] = None,
    recipe: Annotated[str | None, _flag("NAME", "A paper's whole pipeline, such as hpm-mi.")] = None,
) -> "Classifier":
    from suture.estimators.classifier import Classifier
    from suture.estimators.recipes import recipe_named

    given = {
        "imputer": imputer,
        "selector": selector,
        "cleaner": cleaner,
        "estimator": model,
        "choose_by": choose_by,
    }
    start = Classifier(**recipe_named(recipe).parameters) if recipe else Classifier()
    return start.set_params(**{name: value for name, value in given.items() if value})


stage_options = option_group("classifier", _build)
