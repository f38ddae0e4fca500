fabricvet_layer(kernels SOURCES bulk_copy.cu copy.cu gate.cu latency.cu verify.cu USES model)
# The static runtime loads the driver on first use, so the program starts on a machine that has none.
target_link_libraries(fabricvet_kernels PUBLIC CUDA::cudart_static)
set_target_properties(fabricvet_kernels PROPERTIES UNITY_BUILD OFF)
