"""A worker: takes tasks from the queue and carries them out."""
