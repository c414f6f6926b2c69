#include "server/program.h"

int main(int argc, char** argv) {
  return sortwire::server::run_program(argc, argv, sortwire::server::open_devices);
}
