"""The model that a study saves: how it loads a file, predicts, and is stored."""

MODEL_FILE = "model.npz"
