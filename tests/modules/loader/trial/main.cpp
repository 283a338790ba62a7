// Stands in for the server's own verb.
#include "modules/loader/trial.hpp"

int main(int count, char** arguments) { reeve::loader::run_trial(arguments[count - 1]); }
