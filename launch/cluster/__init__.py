"""Workers under torchrun, DeepSpeed and Slurm."""
