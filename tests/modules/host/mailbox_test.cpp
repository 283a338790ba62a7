#include "modules/host/mailbox.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>
#include <string>

#include <gtest/gtest.h>

namespace reeve::host {

/// One thread works both ends.
class Mailboxes : public testing::Test {
 protected:
  static bool deliver(Mailbox& from, std::string_view frame) { return from.deliver(std::array{frame}); }

  std::string collect(Mailbox& at) { return {buffer.data(), at.collect(buffer)}; }

  /// Sends frames in quick succession, until the server polls for the answer and gets it.
  bool answers_once_busy(std::string_view answer) {
    for (int attempt = 0; attempt < 10'000; ++attempt) {
      deliver(server, "call");
      if (deliver(application, answer)) return true;
    }
    return false;
  }

  const UniqueFd memory = Mailbox::make_memory();
  Mailbox server{memory, Mailbox::End::server};
  Mailbox application{memory, Mailbox::End::application};
  std::array<char, Mailbox::longest_frame> buffer{};
};

TEST_F(Mailboxes, CarryOnlyShortFramesOfABusyChannel) {
  EXPECT_FALSE(deliver(server, "call"));
  EXPECT_FALSE(deliver(application, "answer"));
  EXPECT_EQ(collect(server), "");

  const std::string longest(Mailbox::longest_frame, 'x');
  ASSERT_TRUE(answers_once_busy(longest));
  EXPECT_EQ(collect(server), longest);
  EXPECT_FALSE(answers_once_busy(longest + "x"));
  EXPECT_EQ(collect(server), "");
}

TEST_F(Mailboxes, AFrameThatComesAfterThePollMustTakeTheSocket) {
  ASSERT_TRUE(answers_once_busy("answer"));
  deliver(server, "call");
  EXPECT_EQ(collect(server), "");
  EXPECT_FALSE(deliver(application, "late"));
}

TEST_F(Mailboxes, NothingInTheMemoryCanMakeTheServerWaitOrOverrun) {
  const auto size = static_cast<std::size_t>(::lseek(memory.get(), 0, SEEK_END));
  EXPECT_NE(::ftruncate(memory.get(), 0), 0);
  void* mapped = ::mmap(nullptr, size, PROT_WRITE, MAP_SHARED, memory.get(), 0);
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must repeat
  for (int round = 0; round < 200; ++round) {
    ASSERT_TRUE(answers_once_busy("answer"));
    const auto word = round == 0 ? ~0U : static_cast<std::uint32_t>(random() >> (round % 32));
    std::fill_n(static_cast<std::uint32_t*>(mapped), size / sizeof word, word);
    EXPECT_LE(server.collect(buffer), buffer.size());
  }
  ::munmap(mapped, size);
}

}  // namespace reeve::host
