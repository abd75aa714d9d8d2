"""The part of a run that varies: each learner turns a `Run` into a `Learned`."""
