# `make bench`, and the programs that it runs.
BENCH := $(MPI_BUILD)/tests/bench
BENCH_PROGRAMS := $(addprefix $(BENCH)/,plain traced floor.so reading scale)
COUNTED_FUNCTIONS := malloc calloc realloc reallocarray strndup free

$(BENCH)/plain: $(BENCH)/workloads.o
	$(call step,LINK) $(MPICC) $(LINK_FLAGS) $< -o $@

$(BENCH)/traced: $(BENCH)/workloads.o stage
	$(call step,LINK) $(MPICC) $(LINK_FLAGS) $< -L'$(STAGE)/lib' \
	    -Wl,-rpath,'$(abspath $(STAGE))/lib' -lmpelog -o $@

$(BENCH)/floor.so: $(BENCH)/floor.o
	$(call step,LINK) $(MPICC) $(LINK_FLAGS) -shared $< -o $@

$(BENCH)/reading: $(BENCH)/reading.o $(INTERNAL)
	$(call step,LINK) $(CC) $(LINK_FLAGS) $^ -lz -o $@

$(BENCH)/scale: $(BENCH)/scale.o $(call mpi_objects,src/mpi_transport) \
    $(COMMON)/tests/unit/synthetic_run.o $(INTERNAL)
	$(call step,LINK) $(MPICC) $(LINK_FLAGS) $(COUNTED_FUNCTIONS:%=-Wl,--wrap=%) $^ -lz -o $@

.PHONY: bench bench-programs
bench-programs: $(BENCH_PROGRAMS)
bench: bench-programs
	@test $(MPI_NAME) = openmpi || { echo "make bench needs Open MPI, as EZTrace does." >&2; exit 1; }
	@MPELOG_BENCH_PROGRAMS='$(abspath $(BENCH))' MPELOG_PREFIX='$(abspath $(STAGE))' \
	    MPIEXEC="$$(MPICC='$(MPICC)' sh tools/build/mpi-command.sh mpiexec)" REPEATS='$(REPEATS)' \
	    $(PYTHON) -B tests/bench/bench.py $(PARTS)
