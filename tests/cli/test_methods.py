from support import run

from suture.methods.classifiers import CLASSIFIERS
from suture.methods.cleaners import CLEANERS
from suture.methods.imputers import IMPUTERS
from suture.methods.selectors import SELECTORS
from suture.tasks.methods import list_methods

CATALOGUES = {one.stage: one for one in (IMPUTERS, SELECTORS, CLEANERS, CLASSIFIERS)}


def test_every_method_is_listed():
    said = run("methods")
    for catalogue in CATALOGUES.values():
        for name in catalogue.methods:
            assert f" {name} " in said


def test_each_description_is_a_whole_sentence():
    assert list_methods()["description"].str.endswith(".").all()


def test_one_method_shows_its_paper_parameters_and_needs():
    said = run("methods", "lambda-cut")
    assert (
        "Paper: Paramasivam 2009. Parameters: cut=0.6 (0 to 1). Needs: training rows in the saved model."
        in said
    )
    assert "Purwar" not in said


def test_a_stage_can_be_listed_alone():
    assert list_methods("cleaners")["name"].tolist() == list(CLEANERS.methods)


def test_a_mistyped_name_gets_advice():
    assert "Did you mean 'bpca'" in run("methods", "bpcaa", expect=1)
