"""One file a paper: its protocol and its published figures."""

from collections.abc import Mapping
from typing import Protocol

from suture.tasks.reproduce.studies import bektas2018, julie2011, paramasivam2009, poolsawad2014, purwar2015
from suture.tasks.reproduce.studies.reproduction import Finding
from suture.tasks.reproduce.studies.samples import StudySetup


class Study(Protocol):
    PAPER: str

    def run(self, setup: StudySetup) -> tuple[list[str], list[Finding]]:
        """Notes on the tables that it used, and its experiments, with the main one first."""


STUDIES: Mapping[str, Study] = {
    "purwar2015": purwar2015,
    "bektas2018": bektas2018,
    "paramasivam2009": paramasivam2009,
    "poolsawad2014": poolsawad2014,
    "julie2011": julie2011,
}
