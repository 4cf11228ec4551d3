// The small steps that a topology in C++ would write as lambdas.
#include <millrace/plugin.h>

#include <algorithm>
#include <iostream>

#include "connectors/records/json_writer.h"
#include "windows/fields.h"

namespace millrace {
namespace {

class Print final : public IOutput {
 public:
  void declareState(StateDeclarer& /*state*/) override {}
  void execute(const Tuple& tuple) override {
    line_.clear();
    appendJsonRecord(line_, tuple.fields(), tuple.views(), InvalidText::Escape);
    std::cout << (line_ += '\n');
  }

 private:
  std::string line_;
};

class Select final : public IOutput {
 public:
  void declareOptions(OptionDeclarer& options) override {
    options.require("fields", taken_, "the fields to pass on, in this order");
    options.add("rename", renamed_, "new names for some of them");
  }
  void declareOutputFields(FieldsDeclarer& declarer) override {
    std::vector<std::string> fields = taken_;
    for (const auto& [from, to] : renamed_) {
      const auto found = std::ranges::find(taken_, from);
      if (found == taken_.end()) fail("it renames '{}', which is none of its fields{}", from, suggestion(from, taken_));
      fields[static_cast<std::size_t>(found - taken_.begin())] = to;
    }
    declarer.declareFromSources(
        [taken = taken_, fields](const std::vector<EdgeInfo>& sources, FieldsDeclarer& streams) {
          for (const EdgeInfo& source : sources) findFields(source.fields, taken);
          streams.declare(fields);
        });
  }
  void declareState(StateDeclarer& /*state*/) override {}

  void execute(const Tuple& tuple) override {
    if (std::exchange(lastFields_, &tuple.fields()) != &tuple.fields()) indexes_ = findFields(tuple.fields(), taken_);
    values_.clear();
    for (const std::uint32_t index : indexes_) values_.push_back(tuple.views()[index]);
    channel().emit(Tuple(*anyStream_, values_));
  }

 private:
  std::vector<std::string> taken_;
  std::map<std::string, std::string> renamed_;
  const std::shared_ptr<const StreamInfo> anyStream_ = std::make_shared<StreamInfo>();
  /// Stands for the stream of the last tuple.
  const void* lastFields_ = nullptr;
  std::vector<std::uint32_t> indexes_;
  std::vector<detail::ValueView> values_;
};

MILLRACE_UNIT(Print, "print", "prints each tuple as a line of JSON");
MILLRACE_UNIT(Select, "select", "passes on some fields, in a new order or under new names");

}  // namespace
}  // namespace millrace
