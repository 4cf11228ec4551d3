#pragma once

#include <atomic>
#include <string>

#include "base/clock.h"
#include "client/console.h"
#include "proto/master.pb.h"

namespace millrace {

namespace exit_status {
inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kUsage = 2;
inline constexpr int kInterrupted = 130;
}  // namespace exit_status

/// Such as `wordcount failed: ...`, for a run that is over.
std::string describeEnd(const pb::TopologyView& view);

/// Tells the user how a run is going, the same way for a local run and a remote one.
class Narrator {
 public:
  explicit Narrator(Console& console) : console_(console) {}

  /// Makes `conclude` show the whole status.
  void showStatusAtEnd(bool shows) { showsStatus_ = shows; }

  void update(const pb::TopologyView& view);

  /// These were told before this process executed its program anew.
  void skipNotices(const google::protobuf::RepeatedPtrField<pb::Notice>& notices) {
    if (!notices.empty()) lastNotice_ = notices.rbegin()->number();
  }

  /// `count` is the number of Ctrl-Cs so far. For any thread.
  void noteInterrupt(int count);

  /// Says how the run ended, and returns the exit status for it.
  int conclude(const pb::TopologyView& view);

 private:
  void showProgress(const pb::TopologyView& view);

  Console& console_;
  Time began_ = Clock::now();
  std::uint64_t lastNotice_ = 0;
  std::string waitingFor_;
  bool showsStatus_ = false;
  std::atomic<bool> interrupted_{false};
  Time lastProgress_ = began_;
  std::uint64_t lastEmitted_ = 0;
};

}  // namespace millrace
