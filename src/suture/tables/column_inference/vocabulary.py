"""What a column's name says about it. The words are listed for users in docs/reading.md."""

import re
import unicodedata
from functools import lru_cache
from math import inf


def _any_of(patterns: str) -> re.Pattern[str]:
    """Matches whole words of a name. An underscore stands for an optional space."""
    return re.compile(rf"\b(?:{'|'.join(patterns.split()).replace('_', ' ?')})\b")


# Quantities that are never zero in a living patient.
_POSITIVE = _any_of("""
    glucose gluc? glyca?emia blood_sugar fbs fbg fpg hba_1_c a_1_c insulin c_peptide
    bmi body_mass weight wt height ht waist hip_circumference bsa skin_(fold|thickness) triceps
    (total_)?chol(esterol)? totchol ldl hdl triglycerides? tg
    creat(inine)? crea egfr gfr urea bun uric_acid sodium sod na potassium chloride bicarbonate hco_3
    (serum|total|ioni[sz]ed)_calcium magnesium phosphate osmolality albumin alb total_protein
    bili(rubin)? alt ast sgot sgpt alp alk(aline)?_phos[a-z]* ggt ldh ferritin fibrinogen
    ha?emoglobin hb hgb ha?ematocrit hct packed_cell_volume mcv platelets? plt red_cell_count rbc
    inr protime prothrombin aptt ph pa?o_2 pa?co_2 s[ap]o_2 oxygen_saturation temp(erature)?
    ejection_fraction lvef ef fev_1 fvc qrs_duration qtc?_interval qtc
""")
_PRESSURE = _any_of(
    "blood_pressure ^pressure$ (sys|dia|mean|trest|ni)?_a?bp[s]? [sd]bp systolic diastolic map"
)
# Zero in these can be an arrest, or a newborn, as well as a gap.
_RARELY_ZERO = _any_of("heart_rate hr hrt pulse thalach resp(iratory)?(_rate)? (pr|rr)_interval age")
# Words that make a quantity one that may well be zero or negative.
_DERIVED = _any_of("""
    change delta diff(erence)? gain loss drop rise fall slope trend excess balance deviation residual
    z zscore sds? std var(iance|iability)? range log ln centered centred scaled standardi[sz]ed normali[sz]ed
    offset axis
""")
_QUALIFIED = _any_of("""
    dose doses dosage units therapy treatment use infusion intake score grade class stage category group flag
    urine urinary dipstick csf count(?<!cell\\scount)(?<!platelet\\scount) number num n days? years? months?
    hours? time since episodes? history percentile murmur direct conjugated wave st
""")
_NEVER_NEGATIVE = _any_of("""
    score sofa saps apache gcs nihss mmse news nyha ecog asa grade stage class count number num
    length_of_stay los duration survival income education
""")
# A patient's number in other European languages, as in Patienten-Nr, id_paciente and N° patient.
_PERSON = "(patient(en|in)?|pa[cz]iente|pacjent|proband(en)?|suje(t|ito|to)|teilnehmer)"
_SERIAL = "(id|n[or]?|num(mer|ero|ber)?|cod(e|igo|ice))"
_PATIENT_ABROAD = f"^({_SERIAL}_(d[eiou]l?_)?)?{_PERSON}(_{_SERIAL})?$"
_IDENTIFIER = _any_of(f"""
    {_PATIENT_ABROAD} fall_(nr|nummer)
    id ids identifier uu?id guid mrn ssn nhs_(no|number) accession barcode
    eid seqn u?subjid ptid pid patid patno
    (patient|subject|record|case|study|participant|person)_(id|key)
    (encounter|visit|admission|sample|hadm|stay)_(id|key)
    (patient|pat|pt|subject|record|case|study|participant|encounter|sample)_(no|nr|nbr|num|number|code)$
    (hospital|chart|serial|row|^s|^sl)_(no|nr|nbr|num|number)$
    ^(patient|subject|participant|record|case|person|subj|index|row|rownames?|obs|nr|no|unnamed_0)$
""")
_PERSONAL = _any_of("""
    ^((patient|first|last|full|family|given)_)?name$ surname forename initials
    (e_mail|phone|telephone|address)(_(no|number|\\d))?$
""")
_DATE = _any_of("date [a-z]*datum fecha dob dt born")
_MOMENT = _any_of("^(visit|admission|admitted|discharged?|enroll?(ed|ment)|birth|onset)$")
_PATIENT = _any_of(f"""
    {_PATIENT_ABROAD} (patient|subject|participant)_id
    (patient|pat|pt|u?subj(ect)?|participant|person|individual|child|member)_(id|key|n[ob]?r?|num(ber)?|code)?$
    mrn ssn nhs pid
""")
_PERHAPS_PATIENT = _any_of("^(record_|study_|case_)?id$")
_CODED = _any_of("""
    type code id site cent(er|re) hospital ward clinic region country race ethnic(ity)? marital occupation
    religion a?etiology cause diagnosis source method category rhythm pattern location blood_group
""")


_POSSIBLE = {
    r"^age( (in )?(years?|yrs?|at .*))?$": (0, 120),
    r"\b(bmi|body mass index)\b": (8, 150),
    r"\b(heart ?rate|hr|pulse)\b": (0, 350),
    r"\b([sd]bp|systolic|diastolic|blood pressure|bp)\b": (0, 350),
    r"\b(s[ap]o 2|oxygen saturation|ejection fraction|lvef|ha?ematocrit|hct)\b": (0, 100),
    r"\b(gcs|glasgow coma)\b": (0, 15),
    r"\bph\b": (4, 9),
}


@lru_cache(maxsize=64)
def words(name: str) -> str:
    """A name as lower-case words: ``BloodPressure2`` gives ``blood pressure 2``."""
    plain = "".join(part for part in unicodedata.normalize("NFKD", name) if not unicodedata.combining(part))
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", plain)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def is_quantity(name: str) -> bool:
    """Whether a name is that of a known clinical measurement."""
    return any(pattern.search(words(name)) for pattern in (_POSITIVE, _PRESSURE, _RARELY_ZERO))


def possible_range(name: str) -> tuple[float, float]:
    """The values that a living patient can have, for the few quantities whose unit does not vary."""
    found = (span for pattern, span in _POSSIBLE.items() if re.search(pattern, words(name)))
    return (-inf, inf) if may_be_negative(name) else next(found, (-inf, inf))


def cannot_be_zero(name: str) -> bool:
    return _is_unqualified(name, _POSITIVE)


def is_pressure(name: str) -> bool:
    return _is_unqualified(name, _PRESSURE)


def is_rarely_zero(name: str) -> bool:
    return _is_unqualified(name, _RARELY_ZERO)


def may_be_negative(name: str) -> bool:
    return bool(_DERIVED.search(words(name)))


def cannot_be_negative(name: str) -> bool:
    return (is_quantity(name) or bool(_NEVER_NEGATIVE.search(words(name)))) and not may_be_negative(name)


def names_dates(name: str) -> bool:
    return bool(_DATE.search(words(name)))


def names_moments(name: str) -> bool:
    return names_dates(name) or bool(_MOMENT.search(words(name)))


def names_unit(name: str, unit: str) -> bool:
    """Whether a name such as ``Height (cm)`` or ``age_years`` states this unit."""
    return bool(words(unit) and re.search(rf"\b{words(unit)}s?\b", words(name)))


def names_records(name: str) -> bool:
    return bool(_IDENTIFIER.search(words(name)))


def is_personal(name: str) -> bool:
    return bool(_PERSONAL.search(words(name)))


def names_patients(name: str) -> bool:
    return bool(_PATIENT.search(words(name)))


def may_name_patients(name: str) -> bool:
    return names_patients(name) or bool(_PERHAPS_PATIENT.search(words(name)))


def suggests_categories(name: str) -> bool:
    return bool(_CODED.search(words(name)))


def _is_unqualified(name: str, quantities: re.Pattern[str]) -> bool:
    text = words(name)
    # "Day 1 glucose" and "glucose at 2 hours" are still glucose.
    untimed = re.sub(r"\b(day|month|year) \d+|\d+ (hour|day|month|year)s?\b", "", text)
    return bool(quantities.search(text)) and not (_DERIVED.search(text) or _QUALIFIED.search(untimed))
