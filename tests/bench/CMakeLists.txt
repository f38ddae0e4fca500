fabricvet_end_to_end_test(unit paired 60)
