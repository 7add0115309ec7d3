"""scikit-learn's interface to the methods: checks, choice among candidates and calibration."""
