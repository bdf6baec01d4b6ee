// Solves Laplace's equation on the unit square by Jacobi iteration, on any number of ranks:
//
//   mpiexec -n 4 build/examples/halo
//
// Each rank owns a block of the grid, surrounded by a halo: a copy of its neighbours' edges, or the boundary values.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { MIN_POINTS = 64, STEPS_PER_CHECK = 100 };
static const double settled = 1e-10, tolerance = 1e-6;

typedef struct {
  MPI_Comm grid;
  int shape[2];  // ranks down and across
  int points;    // along each side of the whole grid, without its boundary
  int first_row, first_column, rows, columns;
  int up, down, left, right;  // MPI_PROC_NULL at the boundary
  MPI_Datatype column;
} Block;

// Rows and columns count from 1. Those before and after them are the halo.
static int at(const Block* block, int row, int column) { return row * (block->columns + 2) + column; }

// The five-point stencil is exact for this harmonic cubic, so the iteration must converge to it.
static double exact(const Block* block, int row, int column) {
  const double x = (block->first_column + column) / (block->points + 1.0);
  const double y = (block->first_row + row) / (block->points + 1.0);
  return x * x * x - 3 * x * y * y + 1;
}

static Block divide_grid(void) {
  Block block = {0};
  int ranks, rank, place[2];
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, 2, block.shape);
  MPI_Cart_create(MPI_COMM_WORLD, 2, block.shape, (int[]){0, 0}, 1, &block.grid);
  MPI_Comm_rank(block.grid, &rank);
  MPI_Cart_coords(block.grid, rank, 2, place);
  MPI_Cart_shift(block.grid, 0, 1, &block.up, &block.down);
  MPI_Cart_shift(block.grid, 1, 1, &block.left, &block.right);

  // Every rank needs at least one row.
  block.points = block.shape[0] > MIN_POINTS ? block.shape[0] : MIN_POINTS;
  block.first_row = block.points * place[0] / block.shape[0];
  block.rows = block.points * (place[0] + 1) / block.shape[0] - block.first_row;
  block.first_column = block.points * place[1] / block.shape[1];
  block.columns = block.points * (place[1] + 1) / block.shape[1] - block.first_column;

  MPI_Type_vector(block.rows, 1, block.columns + 2, MPI_DOUBLE, &block.column);
  MPI_Type_commit(&block.column);
  return block;
}

// The exact values on the boundary of the whole grid, and zero inside it.
static double* first_guess(const Block* block) {
  double* values = calloc((size_t)(block->rows + 2) * (block->columns + 2), sizeof(double));
  if (!values) {
    perror("halo");
    exit(EXIT_FAILURE);
  }
  for (int row = 0; row <= block->rows + 1; row++)
    for (int column = 0; column <= block->columns + 1; column++)
      if ((block->first_row + row) % (block->points + 1) == 0 ||
          (block->first_column + column) % (block->points + 1) == 0)
        values[at(block, row, column)] = exact(block, row, column);
  return values;
}

static void exchange_halo(const Block* block, double* values) {
  const int rows = block->rows, columns = block->columns;
  const struct {
    int neighbour, edge, halo, count;
    MPI_Datatype type;
  } sides[4] = {
      {block->up, at(block, 1, 1), at(block, 0, 1), columns, MPI_DOUBLE},
      {block->down, at(block, rows, 1), at(block, rows + 1, 1), columns, MPI_DOUBLE},
      {block->left, at(block, 1, 1), at(block, 1, 0), 1, block->column},
      {block->right, at(block, 1, columns), at(block, 1, columns + 1), 1, block->column},
  };
  MPI_Request requests[8];
  MPI_Status statuses[8];
  for (int i = 0; i < 4; i++) {
    MPI_Irecv(&values[sides[i].halo], sides[i].count, sides[i].type, sides[i].neighbour, 0, block->grid, &requests[i]);
    MPI_Isend(&values[sides[i].edge], sides[i].count, sides[i].type, sides[i].neighbour, 0, block->grid,
              &requests[4 + i]);
  }
  MPI_Waitall(8, requests, statuses);
}

static void relax(const Block* block, const double* old, double* next) {
  for (int row = 1; row <= block->rows; row++)
    for (int column = 1; column <= block->columns; column++)
      next[at(block, row, column)] = (old[at(block, row - 1, column)] + old[at(block, row + 1, column)] +
                                      old[at(block, row, column - 1)] + old[at(block, row, column + 1)]) /
                                     4;
}

// Over the whole grid. With no `others`, the values are compared with the exact solution.
static double largest_difference(const Block* block, const double* values, const double* others) {
  double largest = 0;
  for (int row = 1; row <= block->rows; row++)
    for (int column = 1; column <= block->columns; column++) {
      const int index = at(block, row, column);
      const double difference = fabs(values[index] - (others ? others[index] : exact(block, row, column)));
      largest = isnan(difference) ? INFINITY : fmax(largest, difference);
    }
  MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, block->grid);
  return largest;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Block block = divide_grid();
  double *values = first_guess(&block), *scratch = first_guess(&block);

  const double start = MPI_Wtime();
  const int most_steps = 10 * block.points * block.points;
  int steps = 0;
  do {
    for (const int check = steps + STEPS_PER_CHECK; steps < check; steps += 2) {
      exchange_halo(&block, values);
      relax(&block, values, scratch);
      exchange_halo(&block, scratch);
      relax(&block, scratch, values);
    }
  } while (largest_difference(&block, values, scratch) > settled && steps < most_steps);
  const double error = largest_difference(&block, values, NULL);

  int rank;
  MPI_Comm_rank(block.grid, &rank);
  if (rank == 0) {
    printf("Laplace's equation on %d x %d points, over %d x %d ranks\n", block.points, block.points, block.shape[0],
           block.shape[1]);
    printf("%d Jacobi steps in %.2f s\n", steps, MPI_Wtime() - start);
    printf("Largest error against the exact solution: %.1e (%s)\n", error, error < tolerance ? "correct" : "WRONG");
  }

  free(values);
  free(scratch);
  MPI_Type_free(&block.column);
  MPI_Comm_free(&block.grid);
  MPI_Finalize();
  return error < tolerance ? EXIT_SUCCESS : EXIT_FAILURE;
}
