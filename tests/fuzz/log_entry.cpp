// The input is read as an entry of the log, and as the message in one.
#include "server/cli/log_reader.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {

void check(std::string_view input) {
  cli::is_entry_of(input, "shop");
  const std::string entry = "2025-02-03 09:26:10,000 INFO  [app.shop] (worker-1) " + std::string{input};
  require(cli::is_entry_of(entry, "shop"), "no message hides an application's line");
  require(!cli::is_entry_of(entry, "blog"), "no message makes a line another application's");
}

}  // namespace reeve::fuzz
