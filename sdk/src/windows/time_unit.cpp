#include "windows/time_unit.h"

#include "connectors/records/json_writer.h"

namespace millrace {

void TimeUnit::passLate(const Tuple& tuple, Views values) {
  const auto describe = [&] {
    std::string line;
    const std::array about{detail::viewOf(context().unitName()), detail::viewOf(context().watermark())};
    appendJsonRecord(line, {"unit", "watermark"}, about, InvalidText::Escape);
    line.back() = ',';
    appendJsonRecord(line += "\"tuple\":", tuple.fields(), tuple.views(), InvalidText::Escape);
    return line + '}';
  };
  if (context().noteLate(describe)) channel().stream(kLateTuples).emit(Tuple(*anyStream_, values));
}

}  // namespace millrace
