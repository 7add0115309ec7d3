"""The flags that say which methods make the model."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from suture.cli.options import option_group

if TYPE_CHECKING:
    from suture.estimators.classifier import Classifier


def _flag(text: str, metavar: str = "NAMES") -> Any:
    panel = "Methods (see `suture methods`; several, or all, are chosen among in each fold)"
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def _build(
    imputer: Annotated[list[str] | None, _flag("Fills the gaps first, as in knn:k=5.")] = None,
    selector: Annotated[list[str] | None, _flag("Chooses or combines columns.")] = None,
    cleaner: Annotated[list[str] | None, _flag("Drops training rows.")] = None,
    model: Annotated[list[str] | None, _flag("The classifier.")] = None,
    choose_by: Annotated[str | None, _flag("Ranks imputers by hidden-cells or cluster-error.", "WAY")] = None,
    recipe: Annotated[str | None, _flag("A paper's whole pipeline, such as hpm-mi.", "NAME")] = None,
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
