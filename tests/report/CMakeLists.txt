fabricvet_end_to_end_test(report files 600)
fabricvet_end_to_end_test(report page 600)
