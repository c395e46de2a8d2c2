/* Values of a log's properties that both the recorder and the readers know. */
#ifndef MODEL_PROPERTIES_H
#define MODEL_PROPERTIES_H

/* The property "mpi" of a log that has begun without an MPI library. */
#define PROPERTY_NO_MPI "none"

#endif
