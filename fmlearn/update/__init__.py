"""`fmlearn update`: a learner's work, carried into the current edition of each lesson."""
