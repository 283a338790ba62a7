// OpenMP keeps a team of threads for each thread that has used it.
#include <string>

std::string use_library() {
  int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
  ++threads;
  return threads == 3 ? "ok" : std::to_string(threads);
}
