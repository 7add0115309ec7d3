"""The families of analysis model, from linear to GEE. All that differs between them is here."""

from suture.base.errors import SutureError, unknown_name
from suture.base.settings import Setting
from suture.mice.families.cox import Cox
from suture.mice.families.family import Family, Posterior, Response
from suture.mice.families.glm import Gee, Logistic, Poisson
from suture.mice.families.linear import Linear, Mixed
from suture.mice.families.ordinal import Cumulative

__all__ = ["Family", "Posterior", "Response"]

LINEAR, LOGISTIC, ORDINAL, POISSON, COX = Linear(), Logistic(), Cumulative(), Poisson(), Cox()
FAMILIES = {family.name: family for family in (LINEAR, LOGISTIC, ORDINAL, POISSON, COX)}
WITH_RANDOM_EFFECTS: dict[Family, Family] = {LINEAR: Mixed(), LOGISTIC: Gee()}


def family_named(name: str) -> Family:
    if name.lower() in (family.name for family in WITH_RANDOM_EFFECTS.values()):
        raise SutureError(
            f"For a {name} model, add (1 | patient) to the formula, and leave out {Setting('model')}."
        )
    if name.lower() not in FAMILIES:
        raise unknown_name("model", name, FAMILIES)
    return FAMILIES[name.lower()]
