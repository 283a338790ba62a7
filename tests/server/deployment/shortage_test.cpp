// The life cycle when the system refuses threads or writes.

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "server/support/files.hpp"
#include "tests/server/deployment/fixture/in_process_server.hpp"
#include "tests/server/support/failures.hpp"
#include "tests/server/threads/waiting.hpp"

namespace reeve::deployment {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using threads::eventually;

using ShortageTest = InProcessServer;

/// While it lives no thread can be started, because no stack of the default size can be mapped.
class NoThreads {
 public:
  NoThreads() {
    ::pthread_getattr_default_np(&usual_);
    pthread_attr_t huge;
    ::pthread_attr_init(&huge);
    ::pthread_attr_setstacksize(&huge, std::size_t{1} << 60U);
    ::pthread_setattr_default_np(&huge);
  }
  ~NoThreads() {
    ::pthread_setattr_default_np(&usual_);
    ::pthread_attr_destroy(&usual_);
  }
  NoThreads(const NoThreads&) = delete;
  NoThreads& operator=(const NoThreads&) = delete;

 private:
  pthread_attr_t usual_{};
};

/// Is asked before each fsync() of this program whether it is to fail.
std::atomic<const std::function<bool()>*> sync_fails{nullptr};

class FailingSyncs {
 public:
  explicit FailingSyncs(std::function<bool()> when) : when_(std::move(when)) { sync_fails = &when_; }
  ~FailingSyncs() { sync_fails = nullptr; }
  FailingSyncs(const FailingSyncs&) = delete;
  FailingSyncs& operator=(const FailingSyncs&) = delete;

 private:
  const std::function<bool()> when_;
};

TEST_F(ShortageTest, AnUnloadThatGotNoThreadIsTriedAgain) {
  deploy("shop", "v1");
  {
    const NoThreads no_threads;
    EXPECT_EQ(stop_by_force("shop").error, "");
    EXPECT_THAT(loaded_versions(), ElementsAre(1));
  }
  events_.wait_for("stop v1");
  EXPECT_TRUE(eventually([&] { return loaded_versions().empty(); }));
}

TEST_F(ShortageTest, AManifestWhoseFolderCannotBeSyncedIsTakenBack) {
  const auto version_on_disk = [&] { return life_cycle_.store().find("shop").value().current.value().number; };
  deploy("shop", "v1");
  {
    bool has_failed = false;
    const FailingSyncs after_the_rename{[&] { return version_on_disk() == 2 && !std::exchange(has_failed, true); }};
    EXPECT_THAT(redeploy("shop", "v2").error, HasSubstr("cannot sync"));
  }
  EXPECT_EQ(call("shop"), "v1");
  EXPECT_EQ(version_on_disk(), 1);
  EXPECT_THAT(stored_files("shop"), ElementsAre("1", "manifest.json"));
}

TEST_F(ShortageTest, IfItCannotBeTakenBackTheVersionThatItNamesStays) {
  const auto version_on_disk = [&] { return life_cycle_.store().find("shop").value().current.value().number; };
  deploy("shop", "v1");
  {
    const FailingSyncs from_the_rename_on{[&] { return version_on_disk() == 2; }};
    EXPECT_THAT(redeploy("shop", "v2").error, HasSubstr("cannot sync"));
  }
  EXPECT_EQ(version_on_disk(), 2);
  EXPECT_THAT(stored_files("shop"), ElementsAre("1", "2", "manifest.json"));

  events_.fail("start v3");
  EXPECT_NE(redeploy("shop", "v3").error, "");
  EXPECT_THAT(read_file(folder_.applications() / "shop/2/application/WEB-INF/web.xml"), HasSubstr("v2"));
}

TEST_F(ShortageTest, AForcedStopAndUndeployWorkOnAFullDisk) {
  deploy("shop", "v1");
  Outcome graceful;
  Outcome forced;
  Outcome removal;
  {
    const testing::FullDisk full_disk;
    graceful = run([](Deployer& deployer) { deployer.stop("shop", false); });
    forced = stop_by_force("shop");
    removal = undeploy("shop");
  }
  EXPECT_THAT(graceful.error, HasSubstr("cannot write"));
  EXPECT_EQ(forced.error, "");
  EXPECT_THAT(forced.diagnostics, HasSubstr("the next start of the server will not know"));
  EXPECT_EQ(removal.error, "");
  EXPECT_THAT(stored_files("shop"), IsEmpty());
}

}  // namespace
}  // namespace reeve::deployment

extern "C" int sync_unless_it_fails(int file) __asm__("fsync");

int sync_unless_it_fails(int file) {
  const auto* fails = reeve::deployment::sync_fails.load();
  if (fails == nullptr || !(*fails)()) return static_cast<int>(::syscall(SYS_fsync, file));
  errno = EIO;
  return -1;
}
