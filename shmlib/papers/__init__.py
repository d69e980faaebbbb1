"""The steps that a paper's notebooks repeat, in one module per paper.

A function belongs here when two or more notebooks of one paper call it. A method that one notebook
uses stays in that notebook, and a general one goes in a subject package. Most functions take
`params`, the `Settings` loaded from params.yaml, and name the sections of it that they read.

Each module also re-exports its paper's data loaders and constants, so that a notebook needs one
import. `practice` holds the small fixed data sets of the exercises.

Slow steps go through `shmlib.cache.call_cached`, whose key includes every argument. Pass it only
the settings that the step reads, and a module-level function: a local one is never cached.
"""
