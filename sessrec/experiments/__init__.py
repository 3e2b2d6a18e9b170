"""Work made of several trainings or evaluations."""
