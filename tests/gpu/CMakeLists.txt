fabricvet_end_to_end_test(gpu cuda_runs 900)
