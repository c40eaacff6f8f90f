// Runs a case through the C++ API, or with SENSORS above 0 places that many.
// usage: case_runner CASE FOLDER SENSORS [KEY=VALUE]...
#include <eigenbayes/case.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  return eigenbayes::run_main([&] {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.size() < 3)
      throw eigenbayes::InputError("usage: case_runner CASE FOLDER SENSORS [KEY=VALUE]...");
    const eigenbayes::Case source{.file = words[0], .set = {words.begin() + 3, words.end()}};
    const eigenbayes::CaseOptions options{.folder = words[1], .overwrite = true, .quiet = true};
    const int sensors = std::stoi(words[2]);
    sensors > 0 ? eigenbayes::place(source, sensors, options) : eigenbayes::run(source, options);
    return 0;
  });
}
