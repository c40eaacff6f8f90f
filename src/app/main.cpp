#include "app/program.hpp"

int main(int argc, char** argv) {
  return eigenbayes::detail::run_command_line({argv + 1, argv + argc});
}
