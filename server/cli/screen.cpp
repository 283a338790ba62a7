#include "server/cli/screen.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include <array>
#include <string>
#include <tuple>

#include <reeve/detail/http_text.hpp>

#include "server/cli/output.hpp"
#include "server/support/clock.hpp"

namespace reeve::cli {
namespace {

// The alternate screen, without a cursor, and cutting long lines instead of wrapping them.
constexpr std::string_view enter_screen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view leave_screen = "\x1b[?7h\x1b[?25h\x1b[?1049l";

}  // namespace

Screen::Screen() {
  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP}) sigaddset(&endings, signal);
  signals_ = UniqueFd{::signalfd(-1, &endings, SFD_CLOEXEC)};
  ::pthread_sigmask(SIG_BLOCK, signals_ ? &endings : nullptr, &mask_before_);
  if (termios mode{}; ::tcgetattr(STDIN_FILENO, &mode) == 0) {
    input_before_ = mode;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    ::tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  }
  print(stdout, enter_screen);
}

Screen::~Screen() {
  print(stdout, leave_screen);
  if (input_before_) ::tcsetattr(STDIN_FILENO, TCSANOW, &*input_before_);
  ::pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

void Screen::draw(std::string_view text) {
  winsize size{};
  const int rows = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
  std::string frame = "\x1b[H";
  for (int row = 0; row < rows && !text.empty(); ++row) {
    frame.append(row == 0 ? "" : "\n").append("\x1b[2K").append(http_text::take_until(text, '\n'));
  }
  print(stdout, frame + "\x1b[J");
}

bool Screen::stay_for(std::chrono::milliseconds span) const {
  std::array watched{pollfd{signals_.get(), POLLIN, 0}, pollfd{input_before_ ? STDIN_FILENO : -1, POLLIN, 0}};
  for (const TimePoint end = Clock::now() + span; Clock::now() < end;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(std::max(end - Clock::now(), Duration::zero()));
    if (::poll(watched.data(), watched.size(), static_cast<int>(left.count())) <= 0) continue;
    if (signalfd_siginfo taken{}; watched[0].revents != 0) {
      std::ignore = ::read(signals_.get(), &taken, sizeof taken);
      return false;
    }
    if (char key = 0; ::read(STDIN_FILENO, &key, 1) != 1 || key == 'q') return false;
  }
  return true;
}

}  // namespace reeve::cli
