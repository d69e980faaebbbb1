@rem The Windows counterpart of run_shmlib. A stage runs in the root, so -m finds the working copy.
@if defined SHMLIB_PYTHON ("%SHMLIB_PYTHON%" -m shmlib %*) else (python -m shmlib %*)
