#pragma once

#include <millrace/unit.h>

#include <map>
#include <vector>

#include "storage/piece_store.h"

// What a test puts in place of the world.
namespace millrace {

struct Answers {
  List acked;
  List failed;
};

/// An input that emits only what the test feeds it.
class FedInput final : public IInput {
 public:
  FedInput(FieldsDeclarer fields, Answers* answers) : fields_(std::move(fields)), answers_(answers) {}

  void declareOutputFields(FieldsDeclarer& declarer) override { declarer = fields_; }
  void nextTuple() override {}
  void ack(const MessageId& id) override { answers_->acked.push_back(id); }
  void fail(const MessageId& id) override { answers_->failed.push_back(id); }

 private:
  FieldsDeclarer fields_;
  Answers* answers_;
};

/// Reads a unit under test. With `holds` it keeps the tuples for the test to answer.
class TestSink final : public IOutput {
 public:
  explicit TestSink(bool holds) : holds_(holds) {}

  void declareState(StateDeclarer& /*state*/) override {}
  bool acksManually() const override { return holds_; }
  void execute(const Tuple& tuple) override {
    if (holds_) held.push_back(tuple.copy());
  }

  std::vector<OwnedTuple> held;

 private:
  bool holds_;
};

class MemoryPieceStore final : public PieceStore {
 public:
  void put(const std::string& object, std::string_view bytes) override { objects_[object] = bytes; }
  std::string get(const std::string& object) override { return objects_.at(object); }
  void sweep(const PieceSweep& sweep) {
    std::erase_if(objects_, [&](const auto& entry) { return sweep.isGarbage(entry.first); });
  }

 private:
  std::map<std::string, std::string> objects_;
};

}  // namespace millrace
