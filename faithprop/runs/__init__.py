"""What a user runs: check, audit, replay and gate, over one path from a trial to a result."""
