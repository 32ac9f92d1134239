"""From counts to a snapshot, in numpy alone: no I/O and no clock. NaN means undefined."""
