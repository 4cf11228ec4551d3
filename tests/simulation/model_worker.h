#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "proto/slave.pb.h"
#include "runtime/aligner.h"

// A stand-in for a worker's threads, around the real aligner. Its topology has a unit of inputs that number the rows,
// and a unit of transactional outputs that also sum them in stored state.
namespace millrace::simulation {

inline constexpr std::uint32_t kInputs = 2;
inline constexpr std::uint32_t kOutputs = 3;
inline constexpr std::uint64_t kRows = 240;

/// What outlives the processes: storage, and the wires between workers.
struct Outside {
  /// Throws, and so ends the simulation.
  static void check(bool holds, const std::string& otherwise);

  std::map<std::string, std::string> pieces;
  /// Rows by handle.
  std::map<std::string, std::vector<std::uint64_t>> staged;
  std::set<std::string> committed;
  std::multiset<std::uint64_t> visibleRows;
  bool markedComplete = false;
  /// By attempt, sender and receiver.
  std::map<std::tuple<std::uint32_t, TaskId, TaskId>, std::deque<Batch>> channels;
};

class ModelWorker {
 public:
  using Print = std::function<void(const std::string& line)>;

  ModelWorker(const pb::WorkerOrder& launch, Outside& outside, Print print);

  void obey(const pb::Directive& directive);
  /// One small step of one task, chosen by `dice`.
  void step(std::uint64_t dice);
  pb::WorkerReport report() const;

 private:
  struct Task {
    TaskId id;
    pb::TaskSnapshot restored;
    Aligner aligner;
    /// An input's next row, or an output's sum.
    std::uint64_t state = 0;
    std::uint32_t endsSeen = 0;
    bool ended = false;
    bool endSent = false;
    std::uint64_t checkpoint = 0;
    std::vector<std::uint64_t> rows;
    std::map<std::uint64_t, std::string> prepared;
    std::string piece;
    std::uint64_t storedState = 0;
  };

  void start(Task& task);
  void stepInput(Task& task);
  void stepOutput(Task& task, std::uint64_t dice);
  void broadcast(const Task& task, Batch::Kind kind);
  void snapshot(Task& task, std::uint64_t id);
  void commit(const std::string& handle);

  Outside& outside_;
  Print print_;
  std::uint32_t attempt_;
  std::deque<Task> tasks_;
  pb::Directive orders_;
  bool started_ = false;
  bool closed_ = false;
  bool cutShort_ = false;
  std::uint64_t committed_ = 0;
  std::optional<pb::Failure> failure_;
  pb::Checkpoint underWay_;
  pb::Checkpoint stored_;
};

}  // namespace millrace::simulation
