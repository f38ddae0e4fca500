fabricvet_end_to_end_test(cli usage 600)
fabricvet_end_to_end_test(cli cpu_runs 600)
fabricvet_end_to_end_test(cli axes 600)
fabricvet_end_to_end_test(cli verdicts 600)
