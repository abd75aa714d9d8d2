"""The decision table: a row for each rule, a column for each feature, and one for the answer."""

# The first column's header. Its cells are the rules' names.
NAME_COLUMN = "rule"
# A row or a column whose first cell starts so is a comment.
COMMENT = "#"
# The name of the row that gives each column's type, and the word that marks the answer's there.
TYPE_ROW = "# type"
ANSWER = "answer"
# The type of an answer whose labels are of several.
MIXED = "mixed"
# The type of an answer that is any number, and not one of some classes.
MEAN = "mean"
# The type of a column that takes the type of its cells.
ANY_TYPE = "any"
# What may follow a column's type, each after a comma.
VERBATIM = "verbatim"
ANY_CASE = "name in any case"
NO_ANSWER = "no answer"
