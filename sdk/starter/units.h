#pragma once

#include <millrace/unit.h>
#include <millrace/words.h>

#include <cstdint>
#include <string>
#include <vector>

/// Emits each of its sentences once.
class Sentences : public millrace::IInput {
 public:
  void declareOptions(millrace::OptionDeclarer& options) override {
    options.require("sentences", sentences_, "what to emit");
  }
  void declareOutputFields(millrace::FieldsDeclarer& declarer) override { declarer.declare({"sentence"}); }
  void declareState(millrace::StateDeclarer& state) override {
    state.position("emitted", emitted_);
    state.bounded();
  }
  void nextTuple() override {
    const std::size_t next = emitted_ * context().taskCount() + context().taskIndex();
    if (next >= sentences_.size()) return channel().emitEnd();
    channel().emit(sentences_[next]);
    ++emitted_;
  }

 private:
  std::vector<std::string> sentences_;
  std::size_t emitted_ = 0;
};

/// Emits the words of each tuple's first field.
class Split : public millrace::IOutput {
 public:
  void declareOptions(millrace::OptionDeclarer& options) override {
    options.add("min-length", minLength_, "pass over shorter words");
  }
  void declareOutputFields(millrace::FieldsDeclarer& declarer) override { declarer.declare({"word"}); }
  void declareState(millrace::StateDeclarer& /*state*/) override {}
  void execute(const millrace::Tuple& tuple) override {
    millrace::forEachWord(tuple.getString(0), [this](std::string_view word) {
      if (std::ssize(word) >= minLength_) channel().emit(word);
    });
  }

 private:
  int minLength_ = 1;
};

/// Counts the tuples of each key, and emits the counts at the end of the stream.
class Count : public millrace::IOutput {
 public:
  void declareOutputFields(millrace::FieldsDeclarer& declarer) override { declarer.declare({"word", "count"}); }
  void declareState(millrace::StateDeclarer& state) override { state.keyed("counts", counts_); }
  void execute(const millrace::Tuple& /*tuple*/) override { ++counts_.value(); }
  void end() override {
    counts_.forEach([this](const millrace::Tuple& key, std::int64_t count) { channel().emit(key.getValue(0), count); });
  }

 private:
  millrace::KeyedValue<std::int64_t> counts_;
};
