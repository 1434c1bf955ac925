"""What lets flows run with nobody watching: schedules, turns at a hand, recovery and alarms."""
