#include "core/voice.hpp"

#include <gtest/gtest.h>

namespace eigenbayes::detail {
namespace {

using namespace std::chrono_literals;

std::string heard(std::chrono::milliseconds longest_silence, std::chrono::milliseconds work) {
  testing::internal::CaptureStdout();
  {
    Voice voice({}, longest_silence);
    voice.set_stage("error_estimate");
    voice.say("first");
    std::this_thread::sleep_for(work);
  }
  return testing::internal::GetCapturedStdout();
}

TEST(Voice, BreaksASilenceWithTheStage) {
  const std::string text = heard(10ms, 500ms);
  EXPECT_NE(text.find("\nerror estimate: working, "), std::string::npos) << text;
}

TEST(Voice, AddsNothingToAShortRunAndEndsAtOnce) { EXPECT_EQ(heard(1h, 1ms), "first\n"); }

}  // namespace
}  // namespace eigenbayes::detail
