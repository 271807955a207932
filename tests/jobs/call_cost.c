/* Prints the nanoseconds of a small MPI_Allreduce and MPI_Sendrecv, in the best of some rounds. */
#include <mpi.h>
#include <stdio.h>

enum { CALLS = 50000, ROUNDS = 18 };

int main(int count, char **arguments)
{
    int rank, value = 0, result;
    double best[2] = {1e9, 1e9};
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < ROUNDS; round++) {
        double start = MPI_Wtime();
        for (int call = 0; call < CALLS; call++) {
            if (round % 2 == 0)
                MPI_Allreduce(&value, &result, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            else /* with itself, so that no other process adds its noise */
                MPI_Sendrecv(&value, 1, MPI_INT, rank, 0, &result, 1, MPI_INT, rank, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        double time = (MPI_Wtime() - start) / CALLS * 1e9;
        best[round % 2] = time < best[round % 2] ? time : best[round % 2];
    }
    if (rank == 0)
        printf("%f %f\n", best[0], best[1]);
    return MPI_Finalize();
}
