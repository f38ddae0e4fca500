fabricvet_end_to_end_test(cluster slurm 900)
fabricvet_end_to_end_test(cluster acceptance 900)
fabricvet_end_to_end_test(cluster survival 900)
fabricvet_end_to_end_test(cluster soak 900)
