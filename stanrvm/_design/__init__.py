"""From a formula and a frame to numbers, in a way that replays on new data."""
