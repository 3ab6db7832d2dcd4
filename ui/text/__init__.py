"""Translated wording for the application's typed values, shared by both front ends.

There is a module for each topic. Start at `problems`, which has a sentence for every `Reason`.
Text from outside, such as a file name, goes through `formats` before it is shown.
"""
