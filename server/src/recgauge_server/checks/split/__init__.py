"""The split

These run in every [split](splits.md), and in Evaluate and Compare whenever `train` and `test` are sent. With several
folds, each is checked against its own train and the counts are added up. [Leakage](leakage.md) has an example.
"""
