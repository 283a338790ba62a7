// Takes over the whole terminal, and restores it when it is destroyed, also after Ctrl-C.
#pragma once

#include <termios.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string_view>

#include "server/support/unique_fd.hpp"

namespace reeve::cli {

class Screen {
 public:
  /// Standard output must be a terminal, and the process must have no other thread.
  Screen();
  ~Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;

  /// Replaces what is shown with as much of `text` as fits.
  static void draw(std::string_view text);

  /// Waits, and returns false as soon as the user wants to leave.
  bool stay_for(std::chrono::milliseconds span) const;

 private:
  sigset_t mask_before_{};
  UniqueFd signals_;
  std::optional<termios> input_before_;
};

}  // namespace reeve::cli
