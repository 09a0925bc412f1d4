"""The only Numba code: arrays in, arrays out, no checks.

Scores travel as *keys*: integers that rise as the score falls, equal exactly when scores tie.
Arrays with a class axis hold negatives at 0 and positives at 1.
"""
