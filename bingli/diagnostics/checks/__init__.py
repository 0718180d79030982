"""The checks of `doctor --self-test`. Each returns what it found, or raises `CheckFailed` or `CheckSkipped`."""
