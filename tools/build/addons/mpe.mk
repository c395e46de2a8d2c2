# What MPE's link lines need beside the logging library: anchors, and libraries without MPI or logging.
MPE_ANCHORS := $(COMMON)/tools/build/anchor-MANUAL.o $(COMMON)/tools/build/anchor-ECHO.o

SERIAL_LIBRARY := $(COMMON)/libmpelog-nompi
SERIAL_OBJECTS := $(LOGGING_OBJECTS) $(call common_objects,src/api/without_mpi)

NULL_OBJECTS := $(call common_objects,src/api/null) \
    $(patsubst %,$(COMMON)/src/api/%.o,mpe_fortran mpe_misc)
NULL_LIBRARIES := $(COMMON)/libmpe_nompi_null.a $(MPI_BUILD)/libmpe_null.a

products: $(MPE_ANCHORS) $(SERIAL_LIBRARY).so.$(ABI) $(SERIAL_LIBRARY).a $(NULL_LIBRARIES)

$(MPE_ANCHORS): $(COMMON)/tools/build/anchor-%.o: tools/build/anchor.c $(COMMON)/flags
	$(call step,CC) $(CC) $(COMPILE_FLAGS) -DLINKED_FOR=LINKED_FOR_$* -MMD -MP -c $< -o $@

$(SERIAL_LIBRARY).whole.o $(NULL_LIBRARIES:.a=.whole.o): tools/build/library.map
$(SERIAL_LIBRARY).whole.o: $(SERIAL_OBJECTS) $(COMMON)/members
$(COMMON)/libmpe_nompi_null.whole.o: $(NULL_OBJECTS)
$(MPI_BUILD)/libmpe_null.whole.o: $(NULL_OBJECTS) $(MPI_BUILD)/src/api/with_mpi/misc.o \
    $(patsubst %,$(COMMON)/src/%.o,base/bytes base/held_file base/own_stack runtime/say runtime/signals)

$(SERIAL_LIBRARY).so.$(ABI): $(SERIAL_LIBRARY).whole.o
	$(call link_shared,$(CC),tools/build/library.map) -Wl,-z,nodelete
