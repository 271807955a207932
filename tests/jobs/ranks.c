/*
 * ranks PATTERN STEPS FILE is an MPI job that knows nothing of ranktop. In each step the rank
 * that FILE names works longer. It prints a checksum, and exits with 7.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank, size;
static MPI_Comm row, column, reversed;

static void work(const char *path)
{
    char text[16] = "";
    FILE *file = fopen(path, "r");
    int slow = file && fgets(text, sizeof text, file) && strtol(text, NULL, 10) == rank;
    if (file)
        fclose(file);
    usleep(slow ? 300000 : 100000);
}

static int grid(int value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, row);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, column);
    return value;
}

/* On a communicator whose ranks are not the world's. */
static int halo(int value)
{
    int own = size - 1 - rank, left = (own + size - 1) % size, right = (own + 1) % size, got[2];
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(&got[0], 1, MPI_INT, left, 0, reversed, &requests[0]);
    MPI_Irecv(&got[1], 1, MPI_INT, right, 1, reversed, &requests[1]);
    MPI_Isend(&value, 1, MPI_INT, right, 0, reversed, &requests[2]);
    MPI_Isend(&value, 1, MPI_INT, left, 1, reversed, &requests[3]);
    MPI_Waitall(4, requests, statuses);
    return got[0] + 2 * got[1] + statuses[0].MPI_SOURCE;
}

/* Each of the other ways to wait, on a communicator that lasts one step. */
static int mixture(int value)
{
    MPI_Comm copy;
    MPI_Request requests[2];
    int next = (rank + 1) % size, last = (rank + size - 1) % size, got[4], index, done = 0;
    MPI_Iallreduce(&value, &got[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Sendrecv(&value, 1, MPI_INT, next, 0, &got[1], 1, MPI_INT, MPI_ANY_SOURCE, 0, copy,
                 MPI_STATUS_IGNORE);
    MPI_Recv(&got[2], 1, MPI_INT, MPI_PROC_NULL, 0, copy, MPI_STATUS_IGNORE);
    MPI_Irecv(&got[2], 1, MPI_INT, last, 1, copy, &requests[0]);
    MPI_Isend(&value, 1, MPI_INT, next, 1, copy, &requests[1]);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    while (!done)
        MPI_Test(&requests[!index], &done, MPI_STATUS_IGNORE);
    got[3] = value;
    MPI_Bcast(&got[3], 1, MPI_INT, size - 1, copy);
    MPI_Comm_free(&copy);
    return got[0] + got[1] + got[2] + got[3];
}

/* The same amount on every rank, however long a busy CPU makes it take. */
static int compute(int value)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        continue;
    return grid(value);
}

/* Rank 0 has no request for its workers. */
static int idle_server(int value)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        pause();
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return value;
}

static int deadlock(int value)
{
    MPI_Barrier(rank == 1 ? reversed : MPI_COMM_WORLD);
    return value;
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        int (*step)(int value);
    } patterns[] = {{"grid", grid},       {"compute", compute},  {"halo", halo},
                    {"mixture", mixture}, {"idle", idle_server}, {"deadlock", deadlock}};
    size_t chosen = 0;
    while (count == 4 && chosen + 1 < sizeof patterns / sizeof *patterns &&
           strcmp(patterns[chosen].name, arguments[1]) != 0)
        chosen++;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, rank / (size / 2), rank, &row);
    MPI_Comm_split(MPI_COMM_WORLD, rank % (size / 2), rank, &column);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    int value = rank;
    for (long left = strtol(arguments[2], NULL, 10); left > 0; left--) {
        work(arguments[3]);
        value = patterns[chosen].step(value) % 1000;
    }
    if (rank == 0)
        printf("checksum %d\n", value);
    fflush(stdout);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return rank == 0 ? 7 : 0;
}
