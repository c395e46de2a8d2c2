/* -lmpelog links this object into the program. Its one reference keeps the library when the
   program itself calls no MPI_* function of C and the linker runs with --as-needed. */
extern int mpelog_anchor;

__attribute__((used)) static int *const keep_library = &mpelog_anchor;
