"""What signal is that? Radio-signal classifiers and the pipeline that trains them."""
