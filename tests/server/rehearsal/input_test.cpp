// A recording's file, and the text of an edit.
#include <sstream>

#include <boost/algorithm/string/replace.hpp>
#include <gmock/gmock.h>

#include "server/rehearsal/recording_file.hpp"
#include "server/rehearsal/setup.hpp"
#include "tests/server/rehearsal/sample.hpp"

namespace reeve::rehearsal {
namespace {

using boost::replace_all_copy;
using testing::HasSubstr;
using testing::ThrowsMessage;

Recording recording_in(const std::string& text) {
  std::istringstream input{text};
  return read_recording(input, "busy.rec");
}

std::string sample_text() {
  Sample sample;
  sample.add(1ms, 2ms, 3ms).data_source = 1;
  sample.add(2ms, 0ms).refusal = scheduler::Refusal::expired;
  return write_recording(sample);
}

TEST(RecordingFiles, ReadBackAlsoAfterAnEditorHasSavedThem) {
  const std::string text = sample_text();
  for (const std::string& saved :
       {text, "\xEF\xBB\xBF" + replace_all_copy(text, "\n", "\r\n"), text + "\n\n", text.substr(0, text.size() - 1)}) {
    EXPECT_EQ(write_recording(recording_in(saved)), text);
  }
}

TEST(RecordingFiles, AreRefusedWhereverTheyAreCut) {
  const std::string text = sample_text();
  for (std::size_t size = 0; size < text.size() - 1; ++size) {
    EXPECT_THAT([&] { recording_in(text.substr(0, size)); }, ThrowsMessage<std::runtime_error>(HasSubstr("busy.rec:")));
  }
}

TEST(RecordingFiles, GiveTheLineAndTheCauseOfAMistake) {
  const std::vector<std::array<std::string, 3>> mistakes{
      {"reeve-recording 1", "<domain/>", ":1: this is not a file that 'reeve record' has written"},
      {"reeve-recording 1", "reeve-recording 2", ":1: its format has version 2"},
      {"\"cpus\":2E0", "\"cpus\":0", ":2: the header has no valid \"cpus\""},
      {" 0 completed", " 7 completed", ":3: the header does not have the task's origin"},
      {"expired", "tired", ":4: 'tired' is not a valid outcome"},
      {"end 2", "end 3", ":5: it should have 3 tasks, but has 2"},
      {"end 2", "end 2\nmore", "more follows the end"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { recording_in(replace_all_copy(sample_text(), mistake[0], mistake[1])); },
                ThrowsMessage<std::runtime_error>(HasSubstr(mistake[2])));
  }
}

TEST(RecordingFiles, KeepOnlyWhichKeysAreTheSame) {
  Sample sample;
  sample.add(0ms, 1ms).keys = {0, 77, 0, 99};
  sample.add(0ms, 1ms).keys = {0, 55, 0, 99};
  renumber_keys(sample);
  EXPECT_THAT(sample.tasks[0].keys, testing::ElementsAre(0, 1, 0, 2));
  EXPECT_THAT(sample.tasks[1].keys, testing::ElementsAre(0, 3, 0, 2));
}

TEST(RecordingFiles, CountAsLostWhatTheRingForgotBetweenTwoParts) {
  Sample whole;
  Sample next;
  next.add(0ms, 1ms);
  next.earlier_tasks = 7;
  append(whole, next);
  EXPECT_EQ(std::tuple(whole.tasks.size(), whole.lost, whole.earlier_tasks), std::tuple(1UL, 7UL, 0UL));
}

TEST(Edits, ThatCannotBeMeantAreRefused) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"capacity Two", "is not of the form"},
      {"capacity 'Two count=1", "is not of the form"},
      {"capacity Two count=1\\", "is not of the form"},
      {"kapacity Two count=1", "is not a kind"},
      {"capacity Tow count=1", "did you mean Two"},
      {"capacity Two cuont=1", "cuont"},
      {"capacity Two count=many", "many"},
      {"work-manager api capacity=Three", "Three"},
      {"work-manager api target=other", "cannot set a target"},
      {"data-source Bd max-capacity=1", "there is no data source 'Bd'"},
      {"data-source Db max-capacity=0", "a whole number from 1"},
      {"server listen-port=1", "a rehearsal can set"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { ResolvedSetup{Sample{}.setup_with({mistake.first})}; },
                ThrowsMessage<std::runtime_error>(HasSubstr(mistake.second)))
        << mistake.first;
  }
}

TEST(Edits, ReachAnApplicationsOwnDefinitionsByAnUnambiguousName) {
  Sample sample;
  const std::string own = Sample::tuning("<capacity><name>Own</name><count>2</count></capacity>");
  sample.setup.scopes[2].text = own;
  EXPECT_THAT(sample.setup_with({"capacity Own count=9"}).scopes[2].text, HasSubstr("<count>9<"));
  sample.setup.scopes.push_back({"blog", "", own});
  EXPECT_THAT([&] { sample.setup_with({"capacity Own count=9"}); },
              ThrowsMessage<std::runtime_error>(HasSubstr("shop/web/Own")));
  const auto changed = sample.setup_with({"capacity blog/Own count=9"});
  EXPECT_EQ(changed.scopes[2].text, own);
  EXPECT_THAT(changed.scopes[3].text, HasSubstr("<count>9<"));
}

TEST(Edits, ARangeHasBothOfItsEndsAndAtMostTwentyValues) {
  EXPECT_EQ(values_in_range(parse_edit("capacity Two count=3..3")).size(), 1);
  const std::vector<Edit> wide = values_in_range(parse_edit("capacity Two count=1..2147483647"));
  EXPECT_EQ(wide.size(), 20);
  EXPECT_EQ(wide.front().settings.front() + " " + wide.back().settings.front(), "count=1 count=2147483647");
  for (const std::string range : {"3", "3..", "4..3", "a..b", "-1..3", "1..2 notes=x"}) {
    EXPECT_THROW(values_in_range(parse_edit("capacity Two count=" + range)), std::runtime_error) << range;
  }
}

}  // namespace
}  // namespace reeve::rehearsal
