"""The stages that train audio-mode classifiers."""
