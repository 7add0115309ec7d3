"""Trees: one flat form and predictor, and one grower behind forests and boosting."""
