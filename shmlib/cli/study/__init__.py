"""`shmlib study`: from a directory per label to a report and a saved model.

The `your_data` notebook loads a `dataset`, runs the `steps` on it, shows the results with `pages`,
and ends with a `verdict`.
"""

# Set in the environment of the notebook's kernel if `shmlib study` started it.
COMMAND_VARIABLE = "SHMLIB_STUDY_COMMAND"
