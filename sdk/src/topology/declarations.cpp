#include "topology/declarations.h"

#include "base/fail.h"
#include "base/text.h"

namespace millrace {
namespace {

class WiringChannel final : public StreamChannel {
 public:
  explicit WiringChannel(std::vector<Declarations::Wire>& wires) : wires_(wires) {}

  Stream& stream(std::string_view /*name*/) override { refuse(); }
  void emitEnd() override { refuse(); }
  void emitWatermark(Timestamp /*watermark*/) override { refuse(); }
  void ack(const Tuple& /*tuple*/) override { refuse(); }
  void fail(const Tuple& /*tuple*/) override { refuse(); }

 private:
  void connect(const std::type_info* unitClass, std::string_view unit, std::string_view stream) override {
    wires_.push_back({unitClass, std::string(unit), std::string(stream)});
  }
  [[noreturn]] static void refuse() { millrace::fail("toOutput only wires the unit; emit from start on"); }

  std::vector<Declarations::Wire>& wires_;
};

}  // namespace

Declarations::Declarations(IUnit& unit) {
  unit.declareOutputFields(fields);
  unit.declareState(state);
  WiringChannel channel(wires);
  unit.toOutput(channel);
}

void FieldsDeclarer::declareSameAsInput() {
  declareFromSources([](const std::vector<EdgeInfo>& sources, FieldsDeclarer& declarer) {
    for (const EdgeInfo& source : sources) {
      if (source.fields == sources.front().fields) continue;
      fail("passes on tuples with the fields {}, but stream '{}' of unit '{}' has {}", join(sources.front().fields),
           source.stream, source.fromUnit, join(source.fields));
    }
    declarer.declare(sources.front().fields, sources.front().declaredKeys);
  });
}

OptionDeclarer loadOptions(IUnit& unit, const Config& config) {
  OptionDeclarer options;
  unit.declareOptions(options);
  options.load(config);
  return options;
}

Config settleOptions(IUnit& unit, Config config) {
  const OptionDeclarer options = loadOptions(unit, config);
  options.checkRequired();
  unit.resolveOptions();
  options.save(config);
  return config;
}

void IUnit::throwNotRunning() { fail("getName, context and channel are available only from start on"); }

}  // namespace millrace
